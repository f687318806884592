#include "npp_calls.hpp"

#include <fmt/format.h>
#include <nppi_data_exchange_and_initialization.h>
#include <nppi_filtering_functions.h>

#include <varitune/error.hpp>

#include "launch/device/cuda/driver.hpp"

namespace varitune {
namespace {

NppStreamContext context_of(CUstream stream) {
  using cuda::current_attribute;
  NppStreamContext context{};
  context.hStream = stream;
  cuda::check(cuda::driver().cuCtxGetDevice(&context.nCudaDeviceId), "asking for the device");
  context.nMultiProcessorCount = current_attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  context.nMaxThreadsPerMultiProcessor =
      current_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  context.nMaxThreadsPerBlock = current_attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  context.nSharedMemPerBlock = current_attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  context.nCudaDevAttrComputeCapabilityMajor =
      current_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  context.nCudaDevAttrComputeCapabilityMinor =
      current_attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  context.nStreamFlags = CU_STREAM_NON_BLOCKING;
  return context;
}

void check(NppStatus status, std::string_view call) {
  if (status == NPP_SUCCESS) return;
  throw Error(fmt::format("{} failed with status {}", call, static_cast<int>(status)));
}

template <typename T>
T* pointer(CUdeviceptr address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

void npp_swap_rg(CUstream stream, CUdeviceptr image, int width, int height) {
  const int order[3] = {1, 0, 2};
  check(nppiSwapChannels_8u_C3IR_Ctx(pointer<Npp8u>(image), 3 * width, {width, height}, order,
                                     context_of(stream)),
        "nppiSwapChannels_8u_C3IR");
}

// NPP convolves, so the anchor at the mask's far corner makes it read right and down.
void npp_window_5x5(CUstream stream, CUdeviceptr in, CUdeviceptr out, CUdeviceptr weights,
                    int width, int height) {
  check(nppiFilter_16u_C1R_Ctx(pointer<Npp16u>(in), 2 * width, pointer<Npp16u>(out), 2 * width,
                               {width - 4, height - 4}, pointer<Npp32s>(weights), {5, 5}, {4, 4},
                               256, context_of(stream)),
        "nppiFilter_16u_C1R");
}

}  // namespace varitune
