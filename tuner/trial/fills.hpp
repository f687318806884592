#pragma once

#include "trial/instruments.hpp"

namespace varitune {

/// Carries out any fill but a kernel's.
void apply_fill(Instruments& instruments, const View& to, const Fill& fill);

}  // namespace varitune
