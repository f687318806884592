// A fault ends the application's CUDA context, so code that was never checked at a launch's size
// first runs in a fenced form, which cannot fault. See ptx::with_fence.
#pragma once

#include "launch/runtime/plan.hpp"

namespace varitune {

/// The same variant, to be compiled with a fence.
Variant fenced(Variant variant);

/// Launches the plan of a fenced variant, and waits. It returns whether the kernels kept to their
/// buffers and ended by themselves. Throws LaunchError.
bool rehearse(const Plan& plan, CUstream stream, std::span<const KernelArgument> given);

}  // namespace varitune
