#pragma once

// The DWARF line tables of a cubin that was compiled with -lineinfo. libdw reads only the one with
// the standard name, and the one that leads to the PTX has another.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace varitune {

/// Holds from its offset in a function's code up to the next row's.
struct LineRow {
  std::uint64_t offset = 0;
  std::string file;
  int line = 0;
  std::size_t caller = 0;  // of inlined code: the row of its call, counted from 1
};

/// Each function's rows, by its mangled name. None where the cubin lacks the section. Throws Error
/// where it is malformed.
std::map<std::string, std::vector<LineRow>> read_line_table(std::string_view cubin,
                                                            const std::string& section);

}  // namespace varitune
