// The CUDA driver API, opened at run time so that one binary also starts where there is no GPU.
#pragma once

#include <cuda.h>

#include <string_view>

#include "core/space/device_info.hpp"
#include "core/support/handle.hpp"

namespace varitune::cuda {

// cuda.h maps many of these names to versioned ones, for the members here as for their callers.
// clang-format off
#define VARITUNE_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetUuid) \
  X(cuDeviceGetAttribute) X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) \
  X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuCtxGetDevice) X(cuCtxSetLimit) \
  X(cuCtxGetId) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize) X(cuStreamGetCtx) \
  X(cuStreamIsCapturing) X(cuThreadExchangeStreamCaptureMode) X(cuTexObjectGetResourceDesc) \
  X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemAllocPitch) X(cuMemHostAlloc) \
  X(cuMemFreeHost) X(cuMemsetD8Async) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) \
  X(cuMemcpyDtoDAsync) X(cuMemcpy3DAsync) X(cuMemsetD32Async) \
  X(cuMemGetAllocationGranularity) X(cuMemAddressReserve) X(cuMemAddressFree) X(cuMemCreate) \
  X(cuMemRelease) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess) \
  X(cuArray3DCreate) X(cuArrayDestroy) X(cuTexObjectCreate) X(cuTexObjectDestroy) \
  X(cuSurfObjectCreate) X(cuSurfObjectDestroy) X(cuSurfObjectGetResourceDesc) \
  X(cuTensorMapEncodeTiled) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuFuncGetParamInfo) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuLaunchKernel) X(cuLaunchKernelEx) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) \
  X(cuStreamBeginCapture) X(cuStreamEndCapture) \
  X(cuGraphInstantiateWithFlags) X(cuGraphUpload) X(cuGraphLaunch) X(cuGraphDestroy) \
  X(cuGraphExecDestroy) X(cuGraphGetNodes) X(cuStreamWaitEvent) X(cuDevicePrimaryCtxGetState) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventElapsedTime)
// clang-format on

struct Driver {
#define VARITUNE_DECLARE(name) decltype(&::name) name;  // NOLINT(bugprone-macro-parentheses)
  VARITUNE_DRIVER_FUNCTIONS(VARITUNE_DECLARE)
#undef VARITUNE_DECLARE
};

/// The driver, initialised. Throws NoDeviceError where there is none, or none that is usable.
const Driver& driver();

/// Throws unless `result` is success: DeviceFault where a kernel has crashed, OutOfMemory, or
/// else LaunchError. The message reads "<action> failed: <the driver's words>".
void check(CUresult result, std::string_view action);

DeviceInfo describe(CUdevice device);

/// An attribute of the current context's device.
int current_attribute(CUdevice_attribute which);

template <auto Driver::*Function>
struct Release {
  void operator()(auto handle) const { (driver().*Function)(handle); }
};

/// A driver handle that `Function` frees: `Owned<CUmodule, &Driver::cuModuleUnload>`.
template <typename T, auto Function>
using Owned = Handle<T, Release<Function>>;

}  // namespace varitune::cuda
