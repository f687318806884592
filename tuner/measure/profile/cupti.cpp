#include "measure/profile/cupti.hpp"

#include <cupti_target.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include "launch/compile/toolkit.hpp"
#include "launch/device/cuda/driver.hpp"
#include "measure/profile/counters.hpp"

namespace varitune::cupti {
namespace {

std::string cause_of(CUptiResult result) {
  switch (result) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return "the driver keeps them for administrators. Run this with sudo, give a container "
             "--cap-add=SYS_ADMIN, or allow them for all users: put `options nvidia "
             "NVreg_RestrictProfilingToAdminUsers=0` in a file in /etc/modprobe.d, and reboot";
    case CUPTI_ERROR_HARDWARE_BUSY:
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      return "another profiler or DCGM holds them";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return "this virtual GPU does not allow them";
    case CUPTI_ERROR_NOT_INITIALIZED:
      return fmt::format(
          "{} could not start. It needs libnvperf_host.so and libnvperf_target.so beside it, and a "
          "driver that suits its release",
          find_cupti().value_or("CUPTI").string());
    default: return "CUPTI refuses them here";
  }
}

}  // namespace

void* find(const char* function) {
  static void* const library = [] {
    const std::optional<Path> file = find_cupti();
    if (!file) {
      throw NoCounters(
          "CUPTI (libcupti.so) was not found. Set CUDA_HOME to a CUDA toolkit that has it");
    }
    // CUPTI opens these by their bare names, and its own folder may be on no search path.
    for (const char* sibling : {"libnvperf_host.so", "libnvperf_target.so"})
      dlopen((file->parent_path() / sibling).c_str(), RTLD_NOW);
    if (void* opened = dlopen(file->c_str(), RTLD_NOW)) return opened;
    throw NoCounters(fmt::format("CUPTI cannot be opened: {}", dlerror()));
  }();
  if (void* symbol = dlsym(library, function)) return symbol;
  throw NoCounters(
      fmt::format("this CUPTI lacks {}. Install that of CUDA 12.6 or later", function));
}

void require(CUptiResult result, const char* function) {
  if (result == CUPTI_SUCCESS) return;
  const char* name = "an unknown error";
  reinterpret_cast<decltype(&cuptiGetResultString)>(find("cuptiGetResultString"))(result, &name);
  throw NoCounters(fmt::format("{} ({} gave {})", cause_of(result), function, name));
}

const Target& target() {
  static const Target current = [] {
    CUcontext context = nullptr;
    CUdevice device = 0;
    cuda::check(cuda::driver().cuCtxGetCurrent(&context), "finding the context");
    cuda::check(cuda::driver().cuCtxGetDevice(&device), "finding the current device");
    const auto index = static_cast<unsigned>(device);
    VARITUNE_CUPTI(cuptiProfilerInitialize, CUpti_Profiler_Initialize_Params);
    const auto named = VARITUNE_CUPTI(cuptiDeviceGetChipName, CUpti_Device_GetChipName_Params,
                                      .deviceIndex = index);
    return Target{context, index, named.pChipName};
  }();
  return current;
}

}  // namespace varitune::cupti
