// All that says "this variant is incorrect", and what follows from it. A mistake such as a race
// shows only now and then, so no later success overrules a failure under the same check.
//
// Journals hold failures as trials, and winners files as each result's `incorrect`. Tuning, ranges,
// imports, merges and lookups all read them through this header.
#pragma once

#include <map>

#include "core/store/trial_log.hpp"
#include "core/store/winners.hpp"

namespace varitune {

/// Whether two trials or results had the same sources, inputs and tolerances.
bool checked_alike(const auto& a, const auto& b) {
  return a.fingerprint == b.fingerprint && ((!a.context.empty() && a.context == b.context) ||
                                            (!a.check.empty() && a.check == b.check));
}

/// Whether a failure, which is a trial or a result that lists it, takes a variant from a result in
/// which it passed on the same device. The same check does so at its own problem alone. A later and
/// different check does so at every problem, since the earlier one may have been too loose.
bool overrules(const auto& failure, const Result& passed) {
  const bool is_here = failure.problem == passed.problem;
  if (checked_alike(failure, passed)) return is_here;
  return failure.fingerprint == passed.fingerprint && failure.finished >= passed.finished &&
         (is_here || !failure.check.empty());
}

/// Incorrect trials. Adding is a union: it keeps the first of each configuration and problem.
class KnownFailures {
 public:
  /// Each of these passes over what is not incorrect. This one says whether the trial is.
  bool add(const Trial& trial);
  void add(const TrialGroup& group);
  void add(const Result& result);

  /// In the order in which they were added.
  const std::vector<Trial>& all() const { return failures_; }
  /// The first failure of a configuration, or null.
  const Trial* find(const Configuration& parameters) const;
  /// Each once.
  std::vector<Configuration> configurations() const;

  /// Takes those out of a result that failed its own check at its own problem.
  void strike_from(Result& result) const;

 private:
  std::vector<Trial> failures_;
  std::multimap<std::string, std::size_t> by_parameters_, by_problem_;
};

}  // namespace varitune
