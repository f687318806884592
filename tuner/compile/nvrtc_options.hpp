#pragma once

#include <span>

#include "compile/toolkit.hpp"
#include "variant/program.hpp"

namespace varitune {

struct NvrtcOptions {
  std::vector<std::string> flags;
  /// What `-D` asked for. As a flag it would reach NVRTC's built-in header, which `-DT=1` breaks.
  std::vector<Program::Macro> macros;
};

/// A program's options, as NVRTC is to get them for a device of this architecture.
NvrtcOptions nvrtc_options(std::span<const std::string> given, int arch, const Toolkit& toolkit);

}  // namespace varitune
