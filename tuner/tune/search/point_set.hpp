// Hashed containers of points.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "core/space/domain.hpp"

namespace varitune::search {

struct PointHash {
  std::size_t operator()(const Point& point) const {
    std::uint64_t hash = 0;
    for (const std::uint32_t index : point) hash = (hash + index + 1) * 0x9E3779B97F4A7C15;
    return scramble(hash);
  }
};

using PointSet = std::unordered_set<Point, PointHash>;
template <typename T>
using PointMap = std::unordered_map<Point, T, PointHash>;

}  // namespace varitune::search
