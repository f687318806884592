#include "cli/local_gpu.hpp"

#include <fmt/core.h>

#include <varitune/error.hpp>

#include "device/cuda/driver.hpp"
#include "support/text.hpp"

namespace varitune::cli {

DeviceInfo describe_gpu(std::uint64_t index) {
  int count = 0;
  cuda::check(cuda::driver().cuDeviceGetCount(&count), "counting the GPUs");
  if (index >= static_cast<std::uint64_t>(count)) {
    throw NoDeviceError(
        fmt::format("there is no GPU {}: this machine has {}", index, plural(count, "GPU")));
  }
  CUdevice device = 0;
  cuda::check(cuda::driver().cuDeviceGet(&device, static_cast<int>(index)), "opening the GPU");
  return cuda::describe(device);
}

}  // namespace varitune::cli
