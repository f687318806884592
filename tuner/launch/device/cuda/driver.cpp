#include "launch/device/cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "core/support/text.hpp"
#include "launch/device/device.hpp"

namespace varitune::cuda {
namespace {

std::string explain(const Driver& api, CUresult result) {
  const char* name = "unknown error";
  const char* words = name;
  if (api.cuGetErrorName(result, &name) != CUDA_SUCCESS) return fmt::format("error {}", +result);
  api.cuGetErrorString(result, &words);
  return fmt::format("{} ({})", words, name);
}

/// Which version of these functions cuda.h names depends on its release, and both take the same
/// arguments. The second cuEventElapsedTime came with driver 12.8, and the second cuDeviceGetUuid
/// tells the instances of a MIG card apart.
constexpr std::string_view interchangeable = "cuEventElapsedTime cuDeviceGetUuid";

void* find_function(void* library, const std::string& name) {
  const std::string stem = name.substr(0, name.find("_v2"));
  const auto names =
      is_among(stem, interchangeable) ? std::vector{stem + "_v2", stem} : std::vector{name};
  for (const std::string& each : names) {
    if (void* symbol = dlsym(library, each.c_str())) return symbol;
  }
  throw UnusableDriver(fmt::format(
      "the NVIDIA driver is too old: it lacks {}. Varitune needs one for CUDA 12.4 or later",
      name));
}

Driver open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  if (library == nullptr) throw NoDeviceError("no NVIDIA driver is installed (libcuda.so.1)");
  Driver api{};
#define VARITUNE_QUOTE(name) #name
#define VARITUNE_LOAD(name) \
  api.name = reinterpret_cast<decltype(api.name)>(find_function(library, VARITUNE_QUOTE(name)));
  VARITUNE_DRIVER_FUNCTIONS(VARITUNE_LOAD)
  if (const CUresult result = api.cuInit(0); result != CUDA_SUCCESS) {
    const std::string message = "the NVIDIA driver found no usable GPU: " + explain(api, result);
    if (result == CUDA_ERROR_NO_DEVICE || result == CUDA_ERROR_STUB_LIBRARY)
      throw NoDeviceError(message);
    throw UnusableDriver(message);
  }
  return api;
}

/// The errors that a crashed kernel leaves behind, after which every call fails.
bool is_sticky(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_UNKNOWN: return true;
    default: return false;
  }
}

/// A driver loads no cubin of a later major release of CUDA than its own.
std::string toolkit_hint() {
  int version = 0;
  driver().cuDriverGetVersion(&version);
  return fmt::format(
      ". This driver is for CUDA {0}.{1}, and loads nothing that CUDA {2} compiles. Set CUDA_HOME "
      "to a toolkit of CUDA {0}, or update the driver",
      version / 1000, version % 1000 / 10, version / 1000 + 1);
}

int attribute_of(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device), "reading the device's limits");
  return value;
}

}  // namespace

const Driver& driver() {
  static const Driver api = open_driver();
  return api;
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const std::string cause = explain(driver(), result);
  if (result == CUDA_ERROR_LAUNCH_TIMEOUT) {
    throw WatchdogTimeout("the display's watchdog ended it: " + cause);
  }
  if (result == CUDA_ERROR_ECC_UNCORRECTABLE || result == CUDA_ERROR_NVLINK_UNCORRECTABLE) {
    throw HardwareFault("the GPU's hardware failed: " + cause);
  }
  if (is_sticky(result)) throw DeviceFault("a kernel crashed: " + cause);
  const std::string message = fmt::format("{} failed: {}", action, cause);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory(message);
  if (result == CUDA_ERROR_DEVICE_UNAVAILABLE) {
    throw Error(
        message +
        ". In exclusive-process mode a GPU takes one process at a time, and tuning needs one "
        "of its own: end the other program or run, or choose another --device");
  }
  const bool is_foreign_code = result == CUDA_ERROR_INVALID_IMAGE ||
                               result == CUDA_ERROR_NO_BINARY_FOR_GPU ||
                               result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  throw LaunchError(is_foreign_code ? message + toolkit_hint() : message);
}

int current_attribute(CUdevice_attribute which) {
  CUdevice device = 0;
  check(driver().cuCtxGetDevice(&device), "finding the current device");
  return attribute_of(device, which);
}

DeviceInfo describe(CUdevice device) {
  const Driver& api = driver();
  const auto attribute = [&](CUdevice_attribute which) { return attribute_of(device, which); };
  const auto extents = [&](CUdevice_attribute x) {  // Y and Z follow X
    std::array<std::uint32_t, 3> limits{};
    for (int axis = 0; axis < 3; ++axis) limits[axis] = attribute(CUdevice_attribute(x + axis));
    return limits;
  };
  std::array<char, 256> name{};
  std::size_t memory = 0;
  int version = 0;
  check(api.cuDeviceGetName(name.data(), name.size(), device), "reading the device's name");
  check(api.cuDeviceTotalMem(&memory, device), "reading the device's memory size");
  check(api.cuDriverGetVersion(&version), "reading the driver's version");

  DeviceInfo info;
  info.name = name.data();
  info.driver = fmt::format("{}.{}", version / 1000, version % 1000 / 10);
  info.arch = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  info.sm_count = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  info.max_threads_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  info.max_threads_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  info.max_block = extents(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  info.max_grid = extents(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  info.max_shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  info.shared_bytes_per_sm = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  info.l2_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  info.memory_bytes = memory;
  return info;
}

}  // namespace varitune::cuda
