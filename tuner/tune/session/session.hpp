// session/ tunes every problem of a space on every model of device. It hands each problem to loop/
// and each range to ranges/, and `summary` words the results.
#pragma once

#include <varitune/tuner.hpp>

#include "measure/workers/cards.hpp"
#include "measure/workers/executor.hpp"
#include "tune/needs/problem_data.hpp"

namespace varitune {

/// The options with every callback set and every number in range. Throws InputError.
TuneOptions settled(TuneOptions options);

/// The problems that the options name, or all of the space's.
std::vector<Problem> chosen_problems(const Space& space, const TuneOptions& options);

/// The cards that the options name, or the default one.
std::vector<Card> chosen_cards(const TuneOptions& options);

WorkerSettings worker_settings(const TuneOptions& options, const Path& worker_hint);

/// Adds a result for each problem. Returns false where it was interrupted.
/// These two take settled options.
bool tune_on(Executor& executor, const std::shared_ptr<const Bundle>& bundle,
             const TuneOptions& options, std::vector<ProblemResult>& results,
             ProblemData* data = nullptr);

/// Tunes on this machine, one model of card after another, each with all of the cores.
std::vector<ProblemResult> tune_here(const std::shared_ptr<const Bundle>& bundle,
                                     const TuneOptions& options, const Path& worker_hint);

}  // namespace varitune
