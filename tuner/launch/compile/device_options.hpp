#pragma once

#include <span>

#include "core/variant/program.hpp"
#include "launch/compile/compiler.hpp"
#include "launch/compile/toolkit.hpp"

namespace varitune {

struct DeviceOptions {
  std::vector<std::string> flags;
  /// What `-D` asked for. As a flag it would reach NVRTC's built-in header, which `-DT=1` breaks.
  std::vector<Program::Macro> macros;
  bool has_variable_templates = true;  // without them, a binary does not tell its parameters' types
};

// A program's options, as each compiler is to get them for a device of this architecture.

DeviceOptions nvrtc_options(std::span<const std::string> given, int arch, const Toolkit& toolkit);
DeviceOptions nvcc_options(std::span<const std::string> given, int arch);

/// Links the relocatable code that `-rdc=true` gives, with the device runtime where it needs that.
/// Any other code stays as it is. Returns the linker's log where it fails. Throws Error where
/// nvJitLink cannot be loaded.
std::optional<std::string> link_if_relocatable(Binary& binary, std::span<const std::string> flags);

}  // namespace varitune
