#pragma once

#include "core/variant/launch_plan.hpp"
#include "launch/compile/compiler.hpp"

namespace varitune {

/// What a cubin says of its kernels and symbols, read without a driver. Nothing can be launched
/// from it. Throws Error where the binary is no cubin.
std::unique_ptr<Module> read_cubin(const Binary& binary);

}  // namespace varitune
