// Runs kernels and their rewritten variants on the first GPU.
#pragma once

#include <map>

#include "launch/device/cuda/driver.hpp"
#include "launch/ptx/ptx.hpp"

namespace varitune::ptx::rig {

/// Makes the GPU's context this thread's, and returns its architecture, such as 90.
int use_gpu();

class GpuWords {
 public:
  explicit GpuWords(const std::vector<std::uint32_t>& words);
  void write(const std::vector<std::uint32_t>& words);
  std::vector<std::uint32_t> read() const;
  CUdeviceptr address() const { return memory_.get(); }

 private:
  cuda::Owned<CUdeviceptr, &cuda::Driver::cuMemFree> memory_;
  std::size_t count_;
};

class GpuKernel {
 public:
  GpuKernel(const std::string& cubin, const char* entry);
  /// Launches it in place of the author's launch, whose arguments these are.
  void launch(Launch author, const Geometry& geometry, std::vector<void*> arguments) const;

 private:
  cuda::Owned<CUmodule, &cuda::Driver::cuModuleUnload> module_;
  CUfunction function_ = nullptr;
};

struct Comparison {
  std::size_t kernels = 0, variants = 0;
  std::vector<std::string> different;
  std::map<std::string, std::size_t> declined;  // by the reason, without its numbers
};

/// Compares variants of random kernels with their originals, on all cores, until it has run
/// `variants` or `seconds` have passed.
Comparison compare_random_kernels(std::uint64_t first_seed, std::size_t variants, double seconds);
Comparison compare_random_kernel(std::uint64_t seed);

}  // namespace varitune::ptx::rig
