// Loading and launching kernels in the current context, for the tuner and for applications alike.
#pragma once

#include <map>

#include "launch/device/cuda/driver.hpp"
#include "launch/device/device.hpp"

namespace varitune::cuda {

class CudaFunction final : public Function {
 public:
  /// Opts in to all the dynamic shared memory that the device allows.
  explicit CudaFunction(CUfunction function);

  CUfunction get() const { return function_; }
  std::vector<std::size_t> parameter_sizes() const override { return parameter_sizes_; }
  Usage usage() const override { return usage_; }
  int blocks_per_sm(std::uint64_t threads, std::uint64_t dynamic_shared_bytes) const override;

 private:
  CUfunction function_;
  Usage usage_;
  std::vector<std::size_t> parameter_sizes_;
};

class CudaModule final : public Module {
 public:
  explicit CudaModule(const Binary& binary);

  const CudaFunction& function(const std::string& entry) override;
  Symbol symbol(const std::string& name) override;
  /// For a module that has gone with its context.
  void abandon() { module_.abandon(); }

 private:
  Owned<CUmodule, &Driver::cuModuleUnload> module_;
  std::map<std::string, std::string> lowered_;
  std::map<std::string, CudaFunction> functions_;
};

/// A launch with all settled but its stream and arguments. Calling it allocates nothing.
class ReadyLaunch {
 public:
  /// Reads all of `launch` but its arguments. Its function is a CudaFunction.
  explicit ReadyLaunch(const Launch& launch);

  /// What changes with a problem's size.
  struct Extents {
    Dim3 grid, block;
    std::uint64_t shared_bytes;
  };

  CUresult operator()(CUstream stream, void** arguments) const {
    return (*this)(stream, arguments, extents_);
  }
  CUresult operator()(CUstream stream, void** arguments, const Extents& extents) const;

 private:
  decltype(Driver::cuLaunchKernelEx) launch_;
  CUfunction function_;
  Extents extents_;
  unsigned attribute_count_ = 0;
  std::array<CUlaunchAttribute, 3> attributes_{};
};

}  // namespace varitune::cuda
