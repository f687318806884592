// What the audit library and the injected one agree on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

/// The driver's functions that launch, load and unload kernels, and read them back from a graph.
/// Each has its name, and the suffix of its symbol.
// clang-format off
#define VARITUNE_WATCHED_CALLS(EACH) \
  EACH(cuLaunchKernel, ) \
  EACH(cuLaunchKernel, _ptsz) \
  EACH(cuLaunchKernelEx, ) \
  EACH(cuLaunchKernelEx, _ptsz) \
  EACH(cuLaunchCooperativeKernel, ) \
  EACH(cuLaunchCooperativeKernel, _ptsz) \
  EACH(cuGraphAddKernelNode, _v2) \
  EACH(cuGraphKernelNodeSetParams, _v2) \
  EACH(cuGraphExecKernelNodeSetParams, _v2) \
  EACH(cuGraphKernelNodeGetParams, _v2) \
  EACH(cuLibraryLoadData, ) \
  EACH(cuLibraryLoadFromFile, ) \
  EACH(cuLibraryGetModule, ) \
  EACH(cuLibraryUnload, ) \
  EACH(cuModuleLoad, ) \
  EACH(cuModuleLoadData, ) \
  EACH(cuModuleLoadDataEx, ) \
  EACH(cuModuleLoadFatBinary, ) \
  EACH(cuModuleUnload, ) \
  EACH(cuKernelGetFunction, )
// clang-format on

namespace varitune::injection {

/// Every argument of those functions is an integer or a pointer, so it fills one register or one
/// place on the stack. `cuLaunchKernel` has the most.
using Word = std::uintptr_t;
using Words = std::array<Word, 11>;

/// The injected library fills these in.
struct Hooks {
  /// Makes a call in the program's place, given its index in the list above and the real function.
  int (*watch)(std::size_t index, Word real, const Words& arguments);
  /// Comes before each call once the hooks may be missing some.
  void (*give_up)();
};

/// The injected library exports unused Hooks of this name. Where all of the program's calls pass
/// through the audit library, `dlsym` gives that library's own in their place.
inline constexpr const char* hooks_symbol = "varitune_hooks";

}  // namespace varitune::injection
