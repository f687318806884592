// VARITUNE_CAPTURE: saving a launch's real arguments, to tune on them.
#pragma once

#include "runtime/plan.hpp"

namespace varitune {

/// Waits for the stream, and writes the arguments and a space that reads them into a folder of
/// their own under `root`. A failure is a warning, since the application has work to do.
void capture_launch(const Plan& plan, CUstream stream, std::span<const KernelArgument> given,
                    const Path& root);

}  // namespace varitune
