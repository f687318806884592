// Which values and points lie near each other.
#pragma once

#include "core/space/domain.hpp"

namespace varitune::search {

/// An axis with its values sorted, since a file may list them in any order.
class Scale {
 public:
  /// The axis must outlive it.
  explicit Scale(const Axis& axis);

  std::uint32_t size() const { return static_cast<std::uint32_t>(by_rank_.size()); }
  /// Whether all values are numbers, so that their order means something.
  bool numeric() const { return numeric_; }
  std::uint32_t rank(std::uint32_t index) const { return ranks_[index]; }
  std::uint32_t index_at(std::uint32_t rank) const { return by_rank_[rank]; }
  /// The index of that value, or else of the nearest number.
  std::optional<std::uint32_t> nearest(const Value& value) const;
  /// Another index; for numbers, a close one is likelier. There must be at least two.
  std::uint32_t other(std::uint32_t index, Random& random) const;

 private:
  const std::vector<Value>* values_;
  std::vector<std::uint32_t> by_rank_, ranks_;
  bool numeric_;
};

class Neighbourhood {
 public:
  explicit Neighbourhood(const Domain& domain);

  const Domain& domain() const { return domain_; }
  const std::vector<Scale>& scales() const { return scales_; }

  /// The valid points that one change leads to. Of a long axis it takes a sample.
  std::vector<Point> around(const Point& point, Random& random) const;
  /// Makes random changes, and says whether the result is valid.
  bool mutate(Point& point, int changes, Random& random) const;
  /// The valid point with the values nearest to a configuration's, if there is one. The baseline
  /// supplies what the configuration lacks.
  std::optional<Point> project(const Configuration& configuration) const;

 private:
  const Domain& domain_;
  Point baseline_;
  std::vector<Scale> scales_;
  std::vector<std::size_t> free_axes_;  // those with a choice
};

}  // namespace varitune::search
