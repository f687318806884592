#pragma once

#include "tune/loop/problem_run.hpp"

namespace varitune {

/// The variants that are incorrect somewhere in a range, each with the first size that showed it.
class RangeFailures {
 public:
  /// Starts with what the journal has under the same check.
  RangeFailures(TuningState& state, const ProblemRange& range);

  /// Passes over a trial that is not incorrect.
  void add(const Problem& problem, const TrialResult& trial);
  std::vector<Configuration> variants() const;

  void warn() const;
  /// Keeps them from every lookup, where no rule is stored that would.
  void store() const;
  /// As a result without a winner. There has to be a failure.
  ProblemResult as_result() const;

 private:
  struct Failure {
    Problem problem;
    TrialResult trial;
  };

  TuningState& state_;
  const ProblemRange& range_;
  const std::string fingerprint_, check_;
  std::vector<Failure> failures_;
  std::set<std::string> known_;
};

}  // namespace varitune
