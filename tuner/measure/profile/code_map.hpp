#pragma once

// Where each machine instruction of a kernel comes from, and what it does. The machine code is not
// documented, so the kind is that of the PTX instruction that it was made from.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <varitune/explanation.hpp>
#include "core/variant/program.hpp"

namespace varitune {

using SourceLine = std::pair<std::string, int>;  // a key of the program's sources, and a line

struct Instruction {
  static constexpr std::uint64_t size = 16;  // bytes, on every architecture since Volta

  /// The user's own lines that lead to it, from the kernel's through each inlined call.
  std::vector<SourceLine> chain;
  /// Within a routine of the compiler's: the positions of the user's instructions that call it.
  std::vector<std::size_t> calls;

  /// "loads", "stores", "shared", "local", "atomics", "textures", "barriers", "doubles", "special"
  /// for the functions and conversions of the narrow pipe, or empty.
  std::string_view kind;
};

/// A kernel's instructions in order, from a cubin that was compiled with -lineinfo.
std::vector<Instruction> map_code(const Program& program, std::string_view cubin,
                                  const std::string& mangled_name);

/// Sums the instructions of each line, apart for each chain of calls. `counts` goes by offset, and
/// is empty where nothing was counted. A routine's work is shared among its calls by their counts.
std::vector<Profile::Line> sum_lines(const std::vector<Instruction>& code,
                                     const std::map<std::uint64_t, Measurements>& counts);

}  // namespace varitune
