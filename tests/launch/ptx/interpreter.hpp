// Runs PTX on the CPU, so that CI can compare a variant with its original. It knows the
// instructions of the random kernels, and throws Error at any other.
//
// Threads run one after another, each as far as it can. Lanes that meet in different warp
// operations, or threads that wait for ever, are errors.
#pragma once

#include "rig/random_kernel.hpp"

namespace varitune::ptx::rig {

/// What the PTX leaves in `out`, launched in place of the kernel's own launch.
std::vector<std::uint32_t> interpret(const std::string& ptx, const RandomKernel& kernel,
                                     const Geometry& geometry);

}  // namespace varitune::ptx::rig
