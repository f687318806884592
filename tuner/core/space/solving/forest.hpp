#pragma once

#include "core/space/solving/model.hpp"

namespace varitune::solving {

/// Counts and samples the valid points.
///
/// The axes are arranged as trees, such that all the axes of any rule lie on one path down from a
/// root. Once an axis and its ancestors are bound, its subtrees have no rule in common: their
/// counts multiply, and each can be drawn without regard to the others.
class Forest {
 public:
  Forest(Model& model, const Rules& checks);

  /// Counts where that takes at most `steps`, and estimates the trees where it does not.
  Domain::Size size(std::uint64_t steps);
  /// Binds a valid point in the model, unless `steps` are spent on some tree without finding one.
  bool sample(Random& random, std::uint64_t steps);

 private:
  struct Branch {
    std::size_t axis = 0;
    Rules rules;  // those whose last axis to be bound is this one
    Rules forecasts;
    AxisSet bound;
    std::vector<Branch> children;
  };
  /// A count, and the error of a rule that could not be evaluated at one of the points counted.
  struct Tally {
    double count = 0;
    std::exception_ptr error;
  };

  /// Whether to rule values out by interval arithmetic, which pays where valid points are rare.
  enum class Foresight { off, on };

  std::vector<Branch> grow(AxisSet axes, const Rules& rules) const;
  std::size_t choose_axis(const AxisSet& unbound, const Rules& rules) const;

  bool accepts(const Branch& branch, std::uint32_t offset, Foresight foresight);
  Tally count(const Branch& branch, const Budget& budget);
  std::optional<Tally> try_count(const Branch& tree, std::uint64_t steps);
  double estimate(const Branch& tree, std::uint64_t steps);
  double probe(const Branch& branch, Random& random, Foresight foresight);
  bool guess(const Branch& branch, Random& random);
  bool resample(const Branch& tree, Random& random, const Budget& budget);
  bool backtrack(const Branch& branch, Random& random, const Budget& budget);
  bool draw(const Branch& tree, Random& random, std::uint64_t steps);

  Model& model_;
  Rules constants_;  // the rules that depend on no axis
  std::vector<Branch> trees_;
};

}  // namespace varitune::solving
