// Tuning every problem of a space on every model of device.
#pragma once

#include <varitune/tuner.hpp>

#include "workers/cards.hpp"
#include "workers/executor.hpp"

namespace varitune {

/// Thrown to unwind a run whose `progress` has returned false.
struct Interrupted {};

/// A program's own data, problem by problem. Each function may throw Interrupted.
class ProblemData {
 public:
  virtual ~ProblemData() = default;

  virtual std::shared_ptr<const Bundle> bundle_for(const Problem& problem) = 0;
  /// For a size near that of the last `bundle_for`. Throws Error where there can be no data for it.
  virtual std::shared_ptr<const Bundle> bundle_near(const Instance& tuned,
                                                    const Problem& problem) = 0;
  virtual std::vector<Rival> time_rivals(const Instance& tuned) = 0;
};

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
