#include "tune/ranges/range_failures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"

namespace varitune {

RangeFailures::RangeFailures(TuningState& state, const ProblemRange& range)
    : state_(state),
      range_(range),
      fingerprint_(source_fingerprint(*state.bundle)),
      check_(check_fingerprint(*state.bundle)) {
  // The check's fingerprint does not cover data.
  if (state.data || !Instance(state.bundle, range.middle, {}).data_files().empty()) return;
  for (const TrialGroup& group : state.log.groups()) {
    if (group.fingerprint() != fingerprint_ || !range.holds(group.problem())) continue;
    for (TrialGroup::Index index = 0; index < group.size(); ++index) {
      if (!group.brief(index).is_incorrect()) continue;
      const Trial trial = group.trial(index);
      if (trial.check == check_) add(trial.problem, {trial.parameters, trial.outcome, true});
    }
  }
}

void RangeFailures::add(const Problem& problem, const TrialResult& trial) {
  if (is_incorrect(trial.outcome) && known_.insert(trial.parameters.key()).second)
    failures_.push_back({problem, trial});
}

std::vector<Configuration> RangeFailures::variants() const {
  std::vector<Configuration> all;
  all.reserve(failures_.size());
  for (const Failure& failure : failures_) all.push_back(failure.trial.parameters);
  return all;
}

void RangeFailures::warn() const {
  if (failures_.empty()) return;
  const auto& [problem, trial] = failures_.front();
  state_.options.warning(
      fmt::format("{} leaves out {} that went wrong at some size. The first is {} at {{{}}}: {}",
                  range_text(range_.middle, range_.extents), plural(failures_.size(), "variant"),
                  trial.parameters.text(" "), problem.text(" "), to_string(trial.outcome.status)));
}

void RangeFailures::store() const {
  std::map<std::string, std::vector<const Failure*>> by_size;
  for (const Failure& failure : failures_) by_size[failure.problem.key()].push_back(&failure);
  for (const auto& [key, here] : by_size) {
    state_.winners.update(here.front()->problem, [&, &here = here](const Result* stored) {
      Result result =
          stored && stored->fingerprint == fingerprint_
              ? *stored
              : Result{
                    .fingerprint = fingerprint_, .finished = milliseconds_now(), .check = check_};
      for (const Failure* each : here) result.strike(each->trial.parameters, /*is_incorrect=*/true);
      return result;
    });
  }
}

ProblemResult RangeFailures::as_result() const {
  ProblemResult result{.device = state_.executor.capability().device.name,
                       .problem = failures_.front().problem};
  for (const Failure& failure : failures_) {
    if (failure.problem == result.problem) result.trials.push_back(failure.trial);
  }
  return result;
}

}  // namespace varitune
