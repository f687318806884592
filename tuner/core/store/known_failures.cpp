#include "core/store/known_failures.hpp"

#include <algorithm>

namespace varitune {

bool KnownFailures::add(const Trial& trial) {
  if (!is_incorrect(trial.outcome)) return false;
  const std::string key = trial.parameters.key();
  for (auto [each, end] = by_parameters_.equal_range(key); each != end; ++each) {
    const Trial& known = failures_[each->second];
    if (known.problem == trial.problem && known.context == trial.context &&
        known.check == trial.check && spelt_alike(known.parameters, trial.parameters))
      return true;
  }
  by_parameters_.emplace(key, failures_.size());
  by_problem_.emplace(trial.problem.key(), failures_.size());
  failures_.push_back(trial);
  return true;
}

void KnownFailures::add(const TrialGroup& group) {
  for (TrialGroup::Index index = 0; index < group.size(); ++index) {
    if (group.brief(index).is_incorrect()) add(group.trial(index));
  }
}

void KnownFailures::add(const Result& result) {
  for (const Configuration& parameters : result.incorrect) {
    add(Trial{.context = result.context,
              .fingerprint = result.fingerprint,
              .problem = result.problem,
              .parameters = parameters,
              .outcome = {Status::wrong_result, "the winners file lists it as incorrect"},
              .finished = result.finished,
              .check = result.check});
  }
}

const Trial* KnownFailures::find(const Configuration& parameters) const {
  if (failures_.empty()) return nullptr;
  for (auto [each, end] = by_parameters_.equal_range(parameters.key()); each != end; ++each) {
    const Trial& failure = failures_[each->second];
    if (spelt_alike(failure.parameters, parameters)) return &failure;
  }
  return nullptr;
}

std::vector<Configuration> KnownFailures::configurations() const {
  std::vector<Configuration> each_once;
  for (const Trial& failure : failures_) {
    if (find(failure.parameters) == &failure) each_once.push_back(failure.parameters);
  }
  return each_once;
}

void KnownFailures::strike_from(Result& result) const {
  for (auto [each, end] = by_problem_.equal_range(result.problem.key()); each != end; ++each) {
    const Trial& failure = failures_[each->second];
    if (checked_alike(failure, result) && !result.lists_as_incorrect(failure.parameters))
      result.strike(failure.parameters, /*is_incorrect=*/true);
  }
}

}  // namespace varitune
