// A fault ends the application's CUDA context, so code that was never checked at a launch's size
// first runs in a fenced form, which cannot fault. See ptx::with_fence.
#pragma once

#include "launch/runtime/plan.hpp"

namespace varitune {

/// The same variant, to be compiled with a fence.
Variant fenced(Variant variant);

/// The global memory that a fenced variant may touch.
class FenceRanges {
 public:
  void allow(Address start, std::uint64_t bytes, bool is_written);
  /// What its module's `ptx::fence_ranges` is to hold, given the size of that.
  Bytes table(std::size_t bytes) const;

 private:
  struct Sizes {
    std::uint64_t read = 0, written = 0;
  };
  std::map<Address, Sizes> ranges_;
};

/// Launches the plan of a fenced variant, and waits. It returns whether the kernels kept to their
/// buffers and ended by themselves. Throws LaunchError.
bool rehearse(const Plan& plan, CUstream stream, std::span<const KernelArgument> given);

}  // namespace varitune
