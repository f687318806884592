// Problems with values that may be any size within bounds.
#pragma once

#include <span>

#include "core/space/expression.hpp"

namespace varitune {

/// The whole numbers low, low + step, ... up to high.
struct Extent {
  std::string name;
  std::int64_t low = 0, high = 0, step = 1;

  bool holds(const Value& value) const;
  std::int64_t nearest(double size) const;
  /// `position` goes from 0 to 1, evenly in the logarithm of the size.
  std::int64_t at(double position) const;
  /// A round size halfway along it.
  std::int64_t middle() const;

  bool operator==(const Extent&) const = default;
};

struct ProblemRange {
  Problem middle;  // it stands for the range in Space::problems
  std::vector<Extent> extents;
  /// The values that follow from the ranged ones, in dependency order.
  std::vector<std::pair<std::string, Expression>> computed;

  bool holds(const Problem& problem) const;
  /// With one size for each extent.
  Problem with(std::span<const std::int64_t> sizes) const;
};

/// "m=8..2048 TYPE=float32".
std::string range_text(const Problem& middle, std::span<const Extent> extents);

}  // namespace varitune
