// Where to look before there are results to learn from.
#pragma once

#include <span>

#include "search/features.hpp"

namespace varitune::search {

/// Of `choices`, which is not empty, the one that best combines being believed good with being
/// unlike the `started` points.
const Point& most_informative(const Features& features, std::span<const Point> choices,
                              std::span<const Point> started);

}  // namespace varitune::search
