// NVRTC cannot read the host's headers, so it gets stand-ins or empty files in their place. Device
// code that needs more then fails to compile, and goes to nvcc. A condition on one of their
// macros, or a type of another size, would compile to other code in silence, so each gets a guard.
#pragma once

#include "core/variant/program.hpp"
#include "launch/compile/stand_ins.hpp"
#include "launch/compile/toolkit.hpp"

namespace varitune {

/// Lines that stop a compile which the real headers might make different.
struct MacroGuards {
  std::string before_source;  // for those that the source may go on to define itself
  std::string after_source;
};

/// Adds an empty file for each of the system's headers that the tokens include and `headers` lacks.
MacroGuards replace_host_headers(Headers& headers, std::span<const Token> tokens,
                                 std::span<const Program::Macro> given, const Toolkit& toolkit);

}  // namespace varitune
