// Finding what variants need of a problem's sizes and of its pointers. docs/sizes.md has the
// method.
#pragma once

#include "store/needs.hpp"
#include "tuning/probes.hpp"

namespace varitune {

class NeedsFinder {
 public:
  using Variants = Probes::Variants;

  NeedsFinder(const Instance& tuned, ProblemData* data, Probes::Hold hold);

  /// The variants are right at the tuned problem.
  std::vector<Needs> find(const Variants& variants);
  /// For one that `find` has had. Values that are compiled in do not count.
  bool takes_any_size(const Configuration& variant) const;
  /// The first that passes a quick look at an awkward size, and where asked, on misaligned
  /// pointers.
  std::optional<Configuration> first_without_needs(Variants variants, bool of_pointers);

 private:
  using Verdict = Probes::Verdict;
  /// One of the problem's whole numbers.
  struct Size {
    std::string name;
    std::int64_t tuned;
    std::int64_t least;  // that may come at run time
    bool is_compiled_in;
  };
  struct Subject {
    Configuration variant;
    std::vector<Needs::Size> needs;  // by size
    bool fails_when_small = false;
  };
  using Subjects = std::vector<Subject*>;
  using Limits = std::vector<Needs::Size>;

  void find_sizes(const Variants& variants);
  std::vector<Verdict> probe(const Problem& problem, const Subjects& subjects);
  bool is_free(std::size_t size, const Limits& limits) const;
  Problem neighbour(const Limits& limits, std::int64_t offset, bool small) const;
  Subjects failing_neighbours(const Subjects& alike, bool unknown_fails);
  void search_one_value(std::size_t size, Subjects subjects);
  void confirm(Subjects subjects);
  void find_least(Subjects alike);

  const Instance& tuned_;
  Probes probes_;
  std::vector<Size> sizes_;
  std::map<std::string, Needs> found_;  // by variant
};

}  // namespace varitune
