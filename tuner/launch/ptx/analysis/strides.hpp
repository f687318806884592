#pragma once

#include "launch/ptx/analysis/origins.hpp"

namespace varitune::ptx {

/// Estimates how the global addresses change along the axis of `index`, which is "%tid.x" or
/// "%tid.y".
AxisUse estimate_axis_use(const Flow& flow, const Origins& origins, std::string_view index);

}  // namespace varitune::ptx
