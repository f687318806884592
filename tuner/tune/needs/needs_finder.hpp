// Finding where else a finalist is right. ProbeSizes proposes other problems, Probes has the worker
// check variants there, and the NeedsFinder turns the verdicts into Needs. docs/sizes.md has the
// method.
#pragma once

#include "tune/needs/probe_sizes.hpp"
#include "tune/needs/probes.hpp"

namespace varitune {

/// The problems that a NeedsFinder tries first, of those that need code of their own.
std::vector<Problem> first_probes_to_compile(const Instance& tuned,
                                             const Probes::Variants& variants);

class NeedsFinder {
 public:
  using Variants = Probes::Variants;

  /// `compiled` are variants whose code tells which sizes are compiled in.
  NeedsFinder(const Instance& tuned, const Variants& compiled, ProblemData* data,
              Probes::Hold hold);

  /// The variants are right at the tuned problem.
  std::vector<Needs> find(const Variants& variants);
  /// For one that `find` has had. Values that are compiled in do not count.
  bool takes_any_size(const Configuration& variant) const;
  /// The first that passes a quick look at an awkward size, and where asked, on misaligned
  /// pointers.
  std::optional<Configuration> first_without_needs(Variants variants, bool of_pointers);

 private:
  using Verdict = Probes::Verdict;
  struct Subject {
    Configuration variant;
    std::vector<Needs::Size> needs;  // by size
    bool needs_alignment = false;
    bool fails_when_small = false;
    /// It fails for a size's remainder, by so little that only small sizes show it.
    bool hides_remainder = false;
    std::set<std::string> takes_other_values;  // of the reals and booleans
  };
  using Subjects = std::vector<Subject*>;
  using Limits = ProbeSizes::Limits;

  std::vector<Verdict> probe(const Problem& problem, const Subjects& subjects);
  Subjects having(Verdict verdict, const Problem& problem, const Subjects& subjects);
  bool fails_for_remainder(Subject* subject, std::int64_t offset);
  Subjects failing_neighbours(const Subjects& alike, bool unknown_fails);
  Subjects failing_one_awkward_size(Subjects alike);
  const Problem& cheap_problem();
  bool is_refused_cheaply(const std::string& name, std::int64_t value);
  /// The least power of two by which the reference lets a size move, or else 1.
  std::int64_t step_of_reference(const std::string& name, const Problem& start);
  void search_one_value(std::size_t size, Subjects subjects, const Problem& start);
  void confirm(Subjects subjects);
  void find_least(Subjects alike);
  void hold_to_tuned_sizes(Subject& subject) const;
  void try_round_sizes(const Subjects& alike);
  void find_most(std::size_t size, const Subjects& alike);
  void try_small_values(std::size_t size, const Subjects& alike);
  void try_other_values(const std::string& name, const Subjects& alike);
  Needs conclude(const Subject& subject) const;
  void find_alignment(const Subjects& all);

  const Instance& tuned_;
  Probes probes_;
  const ProbeSizes sizes_;
  std::optional<Problem> cheap_;
  std::map<std::string, Needs> found_;  // by variant
};

}  // namespace varitune
