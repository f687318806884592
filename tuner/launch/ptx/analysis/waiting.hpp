#pragma once

#include "launch/ptx/analysis/kernel.hpp"

namespace varitune::ptx {

/// The branch of a loop that may end only when another thread acts, as a lock or a barrier across
/// the grid does. Null where there is none. Every rewrite changes which threads run at the same
/// time, if only through the number of registers, so any of them could make such a loop endless.
const Statement* find_waiting_loop(const Kernel& kernel);

}  // namespace varitune::ptx
