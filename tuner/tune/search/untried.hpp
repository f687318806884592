// What every strategy needs in order never to repeat a point, and to end when none is left.
#pragma once

#include "tune/search/point_set.hpp"

namespace varitune::search {

/// The points of a domain that have not been taken. Its memory grows with those that have.
class Untried {
 public:
  explicit Untried(const Domain& domain) : domain_(domain) {}

  bool contains(const Point& point) const { return !taken_.contains(point); }
  /// Returns whether the point was untried.
  bool take(const Point& point) { return taken_.insert(point).second; }
  /// Takes the next in the domain's order.
  std::optional<Point> take_next();
  /// Takes one at random.
  std::optional<Point> take_any(Random& random);
  /// Takes from the back of `points` until one is untried.
  std::optional<Point> take_from(std::vector<Point>& points);

 private:
  std::optional<Point> walk_on();

  const Domain& domain_;
  PointSet taken_;
  Domain::Walk walk_;
  bool walked_ = false;
  std::vector<Point> leftovers_;  // passed by the walk, and shuffled
};

}  // namespace varitune::search
