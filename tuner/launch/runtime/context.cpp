#include "launch/runtime/context.hpp"

#include <map>
#include <mutex>
#include <string>

#include <varitune/error.hpp>

namespace varitune {
namespace {

using cuda::check;
using cuda::driver;

/// Retained once and for good, as the runtime API does.
CUcontext primary_context(int gpu) {
  static std::mutex mutex;
  static std::map<int, CUcontext> retained;
  const std::lock_guard lock(mutex);
  CUcontext& context = retained[gpu];
  if (context == nullptr) {
    const std::string action = "opening GPU " + std::to_string(gpu);
    CUdevice device = 0;
    check(driver().cuDeviceGet(&device, gpu), action);
    check(driver().cuDevicePrimaryCtxRetain(&context, device), action);
  }
  return context;
}

}  // namespace

ContextRef ContextRef::current(CUstream stream) {
  ContextRef context;
  check(driver().cuCtxGetCurrent(&context.handle), "finding the current context");
  if (context.handle == nullptr) {
    if (driver().cuStreamGetCtx(stream, &context.handle) != CUDA_SUCCESS) {
      context.handle = primary_context(0);
    }
    check(driver().cuCtxSetCurrent(context.handle), "making a context current");
  }
  check(driver().cuCtxGetId(context.handle, &context.id), "identifying the current context");
  return context;
}

ContextRef ContextRef::primary(int gpu) {
  ContextRef context{primary_context(gpu)};
  check(driver().cuCtxGetId(context.handle, &context.id), "identifying a context");
  return context;
}

bool ContextRef::is_alive() const {
  unsigned long long found = 0;
  return driver().cuCtxGetId(handle, &found) == CUDA_SUCCESS && found == id;
}

UseContext::UseContext(const ContextRef& context) {
  unsigned long long current = 0;
  if (driver().cuCtxGetId(nullptr, &current) == CUDA_SUCCESS && current == context.id) return;
  if (!context.is_alive()) {
    throw Error("the context that this launch was prepared in has been reset: prepare it again");
  }
  check(driver().cuCtxPushCurrent(context.handle), "making a context current");
  pushed_ = true;
}

UseContext::~UseContext() {
  CUcontext popped = nullptr;
  if (pushed_) driver().cuCtxPopCurrent(&popped);
}

// On a stream of its own, since the default one would join any graph that is being captured.
void upload_now(CUdeviceptr to, std::span<const std::byte> from, std::string_view action) {
  const cuda::Driver& api = cuda::driver();
  cuda::Owned<CUstream, &cuda::Driver::cuStreamDestroy> stream;
  cuda::check(api.cuStreamCreate(stream.put(), CU_STREAM_NON_BLOCKING), action);
  cuda::check(api.cuMemcpyHtoDAsync(to, from.data(), from.size(), stream.get()), action);
  cuda::check(api.cuStreamSynchronize(stream.get()), action);
}

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return cuda::driver().cuStreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
         status != CU_STREAM_CAPTURE_STATUS_NONE;
}

}  // namespace varitune
