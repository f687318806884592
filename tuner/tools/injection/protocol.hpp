// injection/ runs a built program with a library in it that sees every launch. The library, in
// library/, can do three jobs, and variables of the environment turn each on:
//
// - It traces how long each launch takes: trace.hpp.
// - It replaces launches by those of faster variants: replacements.hpp.
// - It records launches with their memory, as follows.
//
// It shares one folder with `tune`. For `tune capture`, that has `kernels` and `symbols`, with a
// name to a line, and for `tune speedup` the `wanted` of trace.hpp. The library appends
// "<kernel>\t<reason>" to `left_out`, and makes a folder for each launch that it records. That
// holds
// `<region>.before`, `<region>.after` where it changed, and last of all `launch`:
//
//   <mangled name>
//   <grid x y z> <block x y z> <cluster x y z> <shared bytes> <cooperative>
//   argument <hexadecimal bytes>
//   region <address> <size> <changed> <holds pointers> <allocation> <the symbol that it is, or ->
//   view <kind> <hexadecimal bytes that pass it> <address> <changed> <description>
//
// A view is a texture, a surface or a tensor map. A tensor map's address is that of a region. The
// others have 0, and a copy of their own that is numbered on from the regions. A description is
// `<type> <shape> <box> <its other keys in a space>`, where a shape or a box is its rank and its
// extents, or else `refused <reason>`.
#pragma once

#include <cstdint>
#include <string>

#include "launch/compile/mangling.hpp"

namespace varitune::injection {

inline constexpr const char* cupti_variable = "VARITUNE_INJECTION_CUPTI";
// The folder for recordings, and the most that they may take.
inline constexpr const char* folder_variable = "VARITUNE_INJECTION_FOLDER";
inline constexpr const char* limit_variable = "VARITUNE_INJECTION_BYTES";
/// The folder for traces and for the code that they name.
inline constexpr const char* trace_variable = "VARITUNE_INJECTION_TRACE";
/// The folder of replacements.
inline constexpr const char* replacements_variable = "VARITUNE_INJECTION_REPLACEMENTS";
/// Where it is set, a sample of the replaced launches is compared with the originals, and a trace
/// has no times.
inline constexpr const char* compare_variable = "VARITUNE_INJECTION_COMPARE";
/// The file that each process adds its counts of launches to.
inline constexpr const char* stats_variable = "VARITUNE_INJECTION_STATS";

inline constexpr const char* no_source = "its source was not found";

struct KernelName {
  std::string name;                // "image::blur"
  std::string template_arguments;  // "float, 16"
};

inline KernelName read_kernel_name(const std::string& symbol) {
  std::string text = demangle(symbol);
  const std::string_view anonymous = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = text.find(anonymous)) != text.npos;)
    text.erase(at, anonymous.size());
  if (text.starts_with("void ")) text.erase(0, 5);

  const std::size_t open = text.find_first_of("<(");
  KernelName kernel{text.substr(0, open)};
  for (std::size_t at = open, depth = 0; at < text.size() && text[open] == '<'; ++at) {
    depth += (text[at] == '<') - (text[at] == '>');
    if (depth > 0) continue;
    kernel.template_arguments = text.substr(open + 1, at - open - 1);
    break;
  }
  return kernel;
}

}  // namespace varitune::injection
