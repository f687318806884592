// The wrapper: a kernel restated as CUDA C++, and compiled again.
//
// ptxas does little with a constant or with the news that buffers are separate, while NVRTC's
// optimiser unrolls loops, turns divisions into products and shares loads. So each register becomes
// a variable and each branch a `goto`. Integer arithmetic and ordinary accesses become C++, which
// the optimiser sees through. Every other instruction stays as it is, in an `asm`.
//
// The wrapper starts from PTX and not from the source. It therefore needs no source, no macro or
// template can mislead it, and it cannot change a rounding, since those are spelt out by then.
#pragma once

#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {

struct WrapperSettings {
  Extent block;  // the real ones
  std::optional<Extent> grid;
  bool separate = false;
  std::uint32_t unroll = 0;
};

/// Puts the compiled wrapper in the place of the entry's body.
void compile_through_wrapper(Kernel& kernel, const WrapperSettings& settings,
                             const std::function<std::string(const std::string&)>& compile,
                             Rewritten& result);

}  // namespace varitune::ptx
