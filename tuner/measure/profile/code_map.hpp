#pragma once

// Where each machine instruction of a kernel comes from, and what it does. The machine code is not
// documented, so the kind is that of the PTX instruction that it was made from.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/variant/program.hpp"

namespace varitune {

using SourceLine = std::pair<std::string, int>;  // a key of the program's sources, and a line

struct Instruction {
  static constexpr std::uint64_t size = 16;  // bytes, on every architecture since Volta

  SourceLine source;  // the user's own, even within a library's inlined function; or none

  /// "loads", "stores", "shared", "local", "atomics", "textures", "barriers", "doubles", "special"
  /// for the functions and conversions of the narrow pipe, or empty.
  std::string_view kind;
};

/// A kernel's instructions in order, from a cubin that was compiled with -lineinfo.
std::vector<Instruction> map_code(const Program& program, std::string_view cubin,
                                  const std::string& mangled_name);

}  // namespace varitune
