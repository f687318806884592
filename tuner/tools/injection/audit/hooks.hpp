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

/// Makes a call in the program's place, given its index in the list above and the real function.
using Watcher = int (*)(std::size_t index, Word real, const Words& arguments);

/// The injected library exports a null Watcher of this name. Where the program's calls pass through
/// the audit library, `dlsym` gives that library's own in its place.
inline constexpr const char* watcher_symbol = "varitune_watcher";

}  // namespace varitune::injection
