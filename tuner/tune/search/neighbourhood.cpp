#include "tune/search/neighbourhood.hpp"

#include <algorithm>
#include <numeric>

namespace varitune::search {

Scale::Scale(const Axis& axis)
    : values_(&axis.values),
      by_rank_(axis.values.size()),
      ranks_(axis.values.size()),
      numeric_(std::none_of(axis.values.begin(), axis.values.end(),
                            [](const Value& value) { return value.is_string(); })) {
  std::iota(by_rank_.begin(), by_rank_.end(), 0U);
  std::sort(by_rank_.begin(), by_rank_.end(),
            [&](std::uint32_t a, std::uint32_t b) { return axis.values[a] < axis.values[b]; });
  for (std::uint32_t rank = 0; rank < size(); ++rank) ranks_[by_rank_[rank]] = rank;
}

std::optional<std::uint32_t> Scale::nearest(const Value& value) const {
  const std::vector<Value>& values = *values_;
  const auto above = std::partition_point(
      by_rank_.begin(), by_rank_.end(), [&](std::uint32_t index) { return values[index] < value; });
  if (above != by_rank_.end() && values[*above] == value) return *above;
  if (!numeric_ || value.is_string()) return std::nullopt;
  if (above == by_rank_.begin()) return *above;
  const std::uint32_t below = *(above - 1);
  if (above == by_rank_.end()) return below;
  const double middle = (values[below].as_double() + values[*above].as_double()) / 2;
  return value.as_double() <= middle ? below : *above;
}

std::uint32_t Scale::other(std::uint32_t index, Random& random) const {
  const std::uint32_t from = rank(index);
  if (numeric_ && random.below(2) == 0) {
    const bool up = from == 0 || (from + 1 < size() && random.below(2) == 0);
    return index_at(up ? from + 1 : from - 1);
  }
  return index_at(static_cast<std::uint32_t>((from + 1 + random.below(size() - 1)) % size()));
}

Neighbourhood::Neighbourhood(const Domain& domain) : domain_(domain), baseline_(domain.baseline()) {
  for (const Axis& axis : domain.axes()) {
    if (axis.values.size() > 1) free_axes_.push_back(scales_.size());
    scales_.emplace_back(axis);
  }
}

std::vector<Point> Neighbourhood::around(const Point& point, Random& random) const {
  constexpr std::uint32_t most_per_axis = 32;
  std::vector<Point> found;
  Point moved;
  for (const std::size_t axis : free_axes_) {
    const Scale& scale = scales_[axis];
    for (std::uint32_t i = 0; i < std::min(scale.size(), most_per_axis); ++i) {
      moved = point;
      moved[axis] = scale.size() <= most_per_axis ? i : scale.other(point[axis], random);
      if (moved != point && domain_.admit(moved) && moved != point) found.push_back(moved);
    }
  }
  return found;
}

bool Neighbourhood::mutate(Point& point, int changes, Random& random) const {
  for (int change = 0; change < changes && !free_axes_.empty(); ++change) {
    const std::size_t axis = free_axes_[random.below(free_axes_.size())];
    point[axis] = scales_[axis].other(point[axis], random);
  }
  return domain_.admit(point);
}

std::optional<Point> Neighbourhood::project(const Configuration& configuration) const {
  Point point = baseline_;
  for (const std::size_t axis : free_axes_) {
    if (const Value* value = configuration.find(domain_.axes()[axis].name)) {
      point[axis] = scales_[axis].nearest(*value).value_or(point[axis]);
    }
  }
  if (!domain_.admit(point)) return std::nullopt;
  return point;
}

}  // namespace varitune::search
