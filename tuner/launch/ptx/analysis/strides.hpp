#pragma once

#include "launch/ptx/analysis/origins.hpp"

namespace varitune::ptx {

inline constexpr double unknown_stride = 1e12;

/// For each statement that is an access, the bytes between its addresses in neighbouring threads.
std::vector<double> estimate_strides(const Flow& flow, std::string_view index);

/// Estimates how the global addresses change along the axis of `index`, which is "%tid.x" or
/// "%tid.y".
AxisUse estimate_axis_use(const Flow& flow, const Origins& origins, std::string_view index);

}  // namespace varitune::ptx
