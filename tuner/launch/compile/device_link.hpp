#pragma once

#include "launch/compile/compiler.hpp"

namespace varitune {

/// Links the relocatable code that `-rdc=true` gives, with the device runtime where it needs that.
/// Any other code stays as it is. Returns the linker's log where it fails. Throws Error where
/// nvJitLink cannot be loaded.
std::optional<std::string> link_if_relocatable(Binary& binary, std::span<const std::string> flags);

}  // namespace varitune
