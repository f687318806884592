// What a kernel needs of its warps.
#pragma once

#include "launch/ptx/analysis/kernel.hpp"

namespace varitune::ptx {

/// Whether threads may get different results from a statement although their operands are equal.
bool is_own_to_thread(const Statement& statement);

/// For each statement, whether it works together with the other lanes of its warp. Beside the warp
/// operations, those are the volatile accesses of older code that takes a warp to move as one.
std::vector<bool> find_warp_statements(const Function& function);

/// Whether a function has such statements, or reads which lane it is.
bool depends_on_warps(const Function& function);

/// For each block, whether the lanes of a warp may disagree at its branch, in a launch of `block`.
std::vector<bool> find_lane_branches(const Flow& flow, Extent block);

/// Whether any statement reads a special register whose name starts so.
bool reads_special(const Function& function, std::string_view prefix);

}  // namespace varitune::ptx
