#pragma once

#include <set>

#include "measure/workers/executor.hpp"
#include "tune/needs/problem_data.hpp"
#include "tune/needs/tables.hpp"

namespace varitune {

/// Checks variants away from the problem that they were tuned for, and remembers the verdicts.
class Probes {
 public:
  /// `unknown`: it is not valid there, or the reference cannot run.
  enum class Verdict { pass, fail, unknown };
  using Hold = std::function<FinalRound(Order)>;
  using Variants = std::vector<Configuration>;

  Probes(const Instance& tuned, ProblemData* data, Hold hold)
      : tuned_(tuned), data_(data), hold_(std::move(hold)) {}

  std::vector<Verdict> at(const Problem& sizes, const Variants& variants);
  /// At a problem where they pass on aligned pointers.
  std::vector<Verdict> misaligned(const Problem& sizes, const Variants& variants,
                                  Probe::Pointers pointers);
  /// Whether the reference has been tried at a problem, and could not run.
  bool was_refused(const Problem& problem) const {
    return refused_.contains(spelt_as_tuned(problem).key());
  }
  bool has_refused_any() const { return !refused_.empty(); }
  /// Runs the reference alone, to see whether it can.
  bool reference_runs_at(const Problem& sizes);
  /// The problems at which a variant has passed, the tuned one among them.
  std::vector<Problem> passed_by(const Configuration& variant) const;
  /// Whether the variant has cost so many workers that it now fails each size without running.
  bool has_given_up(const Configuration& variant) const;
  /// The problem values that decide whether a step runs, where every probe that the variant passed
  /// decided it the same way.
  std::set<std::string> values_behind_unseen_steps(const Configuration& variant) const;

 private:
  std::vector<Verdict> run(const Probe& probe);
  Problem spelt_as_tuned(Problem problem) const;
  std::optional<Task> task_for(const Problem& problem);
  Problem with_tables_cut(const Problem& problem);
  bool runs_uncut(const Problem& problem);
  bool has_fixed_answers() const;

  const Instance& tuned_;
  ProblemData* const data_;
  const Hold hold_;
  const std::map<std::string, std::int64_t> tables_ = find_tables(tuned_);
  std::map<std::pair<std::string, std::string>, Verdict> verdicts_;  // by problem and variant
  std::multimap<std::string, Problem> passed_;                       // by variant
  std::set<std::string> refused_;
  std::map<std::string, bool> runs_when_cut_;  // by the tuned problem with some tables cut
  std::map<std::string, int> lost_workers_;    // by variant
};

}  // namespace varitune
