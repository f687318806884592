#include "launch/device/cuda/module.hpp"

namespace varitune::cuda {
namespace {

unsigned narrow(std::uint64_t extent) { return static_cast<unsigned>(extent); }

}  // namespace

CudaFunction::CudaFunction(CUfunction function) : function_(function) {
  const Driver& api = driver();
  const auto attribute = [&](CUfunction_attribute which) {
    int value = 0;
    check(api.cuFuncGetAttribute(&value, which, function), "reading a kernel's attributes");
    return value;
  };
  usage_.registers = attribute(CU_FUNC_ATTRIBUTE_NUM_REGS);
  usage_.static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
  usage_.local_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
  usage_.max_threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);

  // The driver has no call for the count: the first index that it refuses is the count.
  std::size_t offset = 0;
  std::size_t size = 0;
  while (api.cuFuncGetParamInfo(function, parameter_sizes_.size(), &offset, &size) ==
         CUDA_SUCCESS) {
    parameter_sizes_.push_back(size);
  }

  const int most = current_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  check(api.cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                               most - static_cast<int>(usage_.static_shared_bytes)),
        "allowing large shared memory");
}

int CudaFunction::blocks_per_sm(std::uint64_t threads, std::uint64_t dynamic_shared_bytes) const {
  int blocks = 0;
  check(driver().cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &blocks, function_, static_cast<int>(threads), dynamic_shared_bytes),
        "working out the occupancy");
  return blocks;
}

CudaModule::CudaModule(const Binary& binary) : lowered_(binary.lowered) {
  check(driver().cuModuleLoadData(module_.put(), binary.image.data()), "loading the cubin");
}

const CudaFunction& CudaModule::function(const std::string& entry) {
  if (const auto known = functions_.find(entry); known != functions_.end()) return known->second;
  CUfunction found = nullptr;
  check(driver().cuModuleGetFunction(&found, module_.get(), lowered_.at(entry).c_str()),
        "finding the kernel " + entry);
  return functions_.emplace(entry, found).first->second;
}

Module::Symbol CudaModule::symbol(const std::string& name) {
  CUdeviceptr address = 0;
  std::size_t size = 0;
  check(driver().cuModuleGetGlobal(&address, &size, module_.get(), lowered_.at(name).c_str()),
        "finding the symbol " + name);
  return {address, size};
}

ReadyLaunch::ReadyLaunch(const Launch& launch)
    : launch_(driver().cuLaunchKernelEx),
      function_(static_cast<const CudaFunction&>(*launch.function).get()),
      extents_{launch.grid, launch.block, launch.shared_bytes} {
  if (volume(launch.cluster) > 1) {
    constexpr std::uint64_t portable_cluster = 8;
    if (volume(launch.cluster) > portable_cluster) {
      check(driver().cuFuncSetAttribute(function_,
                                        CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
            "allowing a large cluster");
    }
    CUlaunchAttribute& attribute = attributes_[attribute_count_++];
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attribute.value.clusterDim = {narrow(launch.cluster[0]), narrow(launch.cluster[1]),
                                  narrow(launch.cluster[2])};
  }
  if (launch.cooperative) {
    CUlaunchAttribute& attribute = attributes_[attribute_count_++];
    attribute.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
    attribute.value.cooperative = 1;
  }
  if (launch.overlap) {
    CUlaunchAttribute& attribute = attributes_[attribute_count_++];
    attribute.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attribute.value.programmaticStreamSerializationAllowed = 1;
  }
}

CUresult ReadyLaunch::operator()(CUstream stream, void** arguments, const Extents& extents) const {
  const auto& [grid, block, shared_bytes] = extents;
  const CUlaunchConfig config{
      narrow(grid[0]),      narrow(grid[1]),  narrow(grid[2]),
      narrow(block[0]),     narrow(block[1]), narrow(block[2]),
      narrow(shared_bytes), stream,           const_cast<CUlaunchAttribute*>(attributes_.data()),
      attribute_count_};
  return launch_(&config, function_, arguments, nullptr);
}

}  // namespace varitune::cuda
