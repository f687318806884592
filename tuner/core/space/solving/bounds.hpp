// Interval arithmetic over expressions. It shows that `a + b + c >= 25` is lost once a is 1, with
// b and c at most 9, without trying any b or c.
#pragma once

#include <functional>
#include <optional>

#include "core/space/language/tree.hpp"

namespace varitune::solving {

struct Interval {
  double low, high;
};

/// Nothing where the value may be anything, or other than a number.
using Bounds = std::optional<Interval>;

Bounds bounds_of(const language::Datum& datum);
/// The least bounds that hold both.
Bounds hull(const Bounds& a, const Bounds& b);

class BoundsEvaluator {
 public:
  /// `names` gives the bounds of a name by its number in the tree.
  explicit BoundsEvaluator(std::function<Bounds(std::uint32_t)> names) : names_(std::move(names)) {}

  Bounds value(const language::Node& node);
  /// Nothing where it may be either.
  std::optional<bool> truth(const language::Node& node);

  std::uint64_t steps() const { return steps_; }

 private:
  std::optional<bool> logical(const language::Node& node);
  std::optional<bool> comparison(const language::Node& node);

  std::function<Bounds(std::uint32_t)> names_;
  std::uint64_t steps_ = 0;
};

}  // namespace varitune::solving
