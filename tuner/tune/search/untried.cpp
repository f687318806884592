#include "tune/search/untried.hpp"

#include <algorithm>

namespace varitune::search {

std::optional<Point> Untried::walk_on() {
  if (walked_) return std::nullopt;
  if (!walk_) walk_ = domain_.walk();
  while (auto point = walk_()) {
    if (contains(*point)) return point;
  }
  walked_ = true;
  return std::nullopt;
}

std::optional<Point> Untried::take_next() {
  if (auto point = take_from(leftovers_)) return point;
  auto point = walk_on();
  if (point) take(*point);
  return point;
}

std::optional<Point> Untried::take_from(std::vector<Point>& points) {
  while (!points.empty()) {
    Point point = std::move(points.back());
    points.pop_back();
    if (take(point)) return point;
  }
  return std::nullopt;
}

std::optional<Point> Untried::take_any(Random& random) {
  if (auto point = take_from(leftovers_)) return point;
  constexpr int tries = 32;
  for (int attempt = 0; attempt < tries && !walked_; ++attempt) {
    auto point = domain_.sample(random);
    if (!point) break;
    if (take(*point)) return point;
  }
  // Nearly all are taken, so the rest are few enough to list; or valid points are too rare to
  // sample, and the bound keeps the list short.
  const std::size_t most = std::max<std::size_t>(taken_.size(), 16);
  while (leftovers_.size() < most) {
    auto point = walk_on();
    if (!point) break;
    leftovers_.push_back(std::move(*point));
  }
  random.shuffle(leftovers_);
  return take_from(leftovers_);
}

}  // namespace varitune::search
