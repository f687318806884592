// A domain that is a list of points, as recorded results give one.
#pragma once

#include "tune/search/point_set.hpp"

namespace varitune {

class ListedDomain final : public Domain {
 public:
  /// There is at least one point, and no two are equal. The first is the baseline.
  ListedDomain(std::vector<Axis> axes, std::vector<Point> points);

  const std::vector<Axis>& axes() const override { return axes_; }
  Size size() const override { return {static_cast<double>(points_.size()), true}; }
  Walk walk() const override;
  std::optional<Point> sample(Random& random) const override;
  bool admit(Point& point) const override;
  Point baseline() const override { return points_.front(); }

  /// Where a valid point stands in the list.
  std::size_t position(const Point& point) const { return positions_.at(point); }

 private:
  /// Wherever the axis `cause` has the value `when`, `axis` has the value `index`.
  struct Condition {
    std::size_t cause;
    std::uint32_t when;
    std::size_t axis;
    std::uint32_t index;
  };

  void infer_conditions(std::size_t cause);

  std::vector<Axis> axes_;
  std::vector<Point> points_;
  search::PointMap<std::size_t> positions_;
  std::vector<Condition> conditions_;
};

}  // namespace varitune
