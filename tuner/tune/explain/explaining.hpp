// explain/ says why one variant is slower than another, or what holds one back. This header picks
// the variants and stores the answers, `profiling` has the worker measure them, and rules/ turns
// those numbers into causes.
#pragma once

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <varitune/tuner.hpp>
#include "core/store/explanations.hpp"
#include "tune/session/session.hpp"

namespace varitune {

struct ExplainedProblem {
  std::shared_ptr<const Bundle> bundle;
  Problem problem;
  Card card;
  WorkerSettings settings;
  const TuneOptions& options;   // settled
  ProblemData* data = nullptr;  // which `bundle` is from, if any
};

/// As Tuner::explain.
std::optional<Explanation> explain_choice(const ExplainedProblem& subject,
                                          const ExplainOptions& asked);

/// What holds back the baseline, which has been tuned. Nothing where it failed or was interrupted.
std::optional<Explanation> explain_baseline(const ExplainedProblem& subject);

/// Explains those of `wanted` whose problem and device the options name, from one profile of each
/// variant. Their experiments use only stored trials. It ends early where it is interrupted, or
/// where another problem would pass `seconds`.
void explain_for_report(const std::shared_ptr<const Bundle>& bundle, TuneOptions options,
                        const std::vector<Unexplained>& wanted, std::optional<double> seconds);

}  // namespace varitune
