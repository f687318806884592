#include "tune/search/listed_domain.hpp"

#include <algorithm>

namespace varitune {

ListedDomain::ListedDomain(std::vector<Axis> axes, std::vector<Point> points)
    : axes_(std::move(axes)), points_(std::move(points)), positions_(points_.size()) {
  for (std::size_t i = 0; i < points_.size(); ++i) positions_.emplace(points_[i], i);
  constexpr std::size_t most_choices = 16;
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const std::size_t choices = axes_[axis].values.size();
    if (choices > 1 && choices <= most_choices) infer_conditions(axis);
  }
}

// A list has lost its space's `when`s, but shows them: a value that pins another parameter.
// Without them no single change would lead from one form of a kernel to another.
void ListedDomain::infer_conditions(std::size_t cause) {
  constexpr std::uint32_t varies = UINT32_MAX;
  std::vector<std::optional<Point>> common(axes_[cause].values.size());
  for (const Point& point : points_) {
    std::optional<Point>& shared = common[point[cause]];
    if (!shared) shared = point;
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      if ((*shared)[axis] != point[axis]) (*shared)[axis] = varies;
    }
  }
  for (std::uint32_t when = 0; when < common.size(); ++when) {
    for (std::size_t axis = 0; common[when] && axis < axes_.size(); ++axis) {
      const std::uint32_t index = (*common[when])[axis];
      if (axis != cause && index != varies && axes_[axis].values.size() > 1) {
        conditions_.push_back({cause, when, axis, index});
      }
    }
  }
}

Domain::Walk ListedDomain::walk() const {
  std::vector<const Point*> sorted;
  sorted.reserve(points_.size());
  for (const Point& point : points_) sorted.push_back(&point);
  std::sort(sorted.begin(), sorted.end(), [](const Point* a, const Point* b) { return *a < *b; });
  return [order = std::move(sorted), next = std::size_t{0}]() mutable -> std::optional<Point> {
    if (next == order.size()) return std::nullopt;
    return *order[next++];
  };
}

std::optional<Point> ListedDomain::sample(Random& random) const {
  return points_[random.below(points_.size())];
}

bool ListedDomain::admit(Point& point) const {
  if (positions_.contains(point)) return true;
  // Conditions on earlier axes come first, and a space names a cause before what depends on it.
  for (const Condition& condition : conditions_) {
    if (point[condition.cause] == condition.when) point[condition.axis] = condition.index;
  }
  return positions_.contains(point);
}

}  // namespace varitune
