#include "launch/runtime/fake_driver.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <memory>
#include <mutex>
#include <utility>

#include "launch/runtime/fake_cubin.hpp"

struct CUctx_st {
  int device = 0;
  std::atomic<unsigned long long> id = 0;
};

struct CUfunc_st {
  std::string name;
  std::vector<std::size_t> parameter_sizes;
  unsigned long long context_id = 0;
  CUmodule module = nullptr;
};

struct CUmod_st {
  int device = 0;
  std::map<std::string, CUfunc_st> functions;
  std::map<std::string, std::vector<char>> variables;
};

namespace varitune::fake {
namespace {

struct Allocation {
  int device = 0;
  std::vector<char> bytes;
};

std::array<CUctx_st, 2> contexts{{{0, 1}, {1, 2}}};
std::atomic<unsigned long long> last_id = 2;
std::atomic<bool> capture_is_on = false;
std::atomic<int> mistakes = 0;

std::mutex mutex;
std::map<CUmodule, std::unique_ptr<CUmod_st>> modules;
std::map<CUdeviceptr, Allocation> allocations;

thread_local std::vector<CUcontext> stack{nullptr};
thread_local std::vector<Call> calls;
thread_local std::function<void(const Call&)> kernel_body;
thread_local std::string event_calls;
thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUcontext current() { return stack.back(); }

template <typename T, typename U>
CUresult give(T* to, U value) {
  *to = value;
  return CUDA_SUCCESS;
}

void note_unsafe_call() {
  if (capture_is_on && capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED) ++mistakes;
}

template <typename Map, typename Key>
CUresult release(Map& live, Key key) {
  const std::lock_guard lock(mutex);
  if (live.erase(key) == 0) ++mistakes;
  return CUDA_SUCCESS;
}

template <typename T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

}  // namespace

std::vector<Call> take_calls() { return std::exchange(calls, {}); }

std::string take_event_calls() { return std::exchange(event_calls, {}); }

Counts counts() {
  const std::lock_guard lock(mutex);
  return {static_cast<int>(modules.size()), static_cast<int>(allocations.size()), mistakes};
}

void set_kernel(std::function<void(const Call&)> body) { kernel_body = std::move(body); }

void restart() {
  kernel_body = nullptr;
  for (const CUctx_st& context : contexts) reset_device(context.device);
  stack = {nullptr};
  calls.clear();
  capture_is_on = false;
  mistakes = 0;
}

void set_device(int device) { stack.back() = &contexts.at(device); }

void reset_device(int device) {
  const std::lock_guard lock(mutex);
  contexts.at(device).id = ++last_id;
  std::erase_if(modules, [&](const auto& entry) { return entry.second->device == device; });
  std::erase_if(allocations, [&](const auto& entry) { return entry.second.device == device; });
}

void set_capturing(bool capturing) { capture_is_on = capturing; }

}  // namespace varitune::fake

using namespace varitune::fake;

CUresult cuInit(unsigned) { return CUDA_SUCCESS; }
CUresult cuDriverGetVersion(int* version) { return give(version, CUDA_VERSION); }
CUresult cuDeviceGet(CUdevice* device, int index) { return give(device, index); }
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice) { return give(bytes, 1U << 30); }

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  std::snprintf(name, size, "%s", device_names.at(device));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return give(value, 9);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return give(value, 0);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return give(value, 100);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return give(value, 1024);
    default: return give(value, 65535);
  }
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return give(context, &contexts.at(device));
}
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, current()); }
CUresult cuCtxSetCurrent(CUcontext context) { return give(&stack.back(), context); }
CUresult cuCtxGetDevice(CUdevice* device) { return give(device, current()->device); }
CUresult cuCtxSynchronize() { return CUDA_SUCCESS; }

CUresult cuCtxGetId(CUcontext context, unsigned long long* id) {
  if (context == nullptr) context = current();
  if (context == nullptr) return CUDA_ERROR_INVALID_CONTEXT;
  return give(id, context->id.load(std::memory_order_relaxed));
}

CUresult cuCtxPushCurrent(CUcontext context) { return give(&stack.emplace_back(), context); }

CUresult cuCtxPopCurrent(CUcontext* context) {
  *context = current();
  stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream* stream, unsigned) { return give(stream, CU_STREAM_PER_THREAD); }
CUresult cuStreamSynchronize(CUstream) { return CUDA_SUCCESS; }

CUresult cuEventCreate(CUevent* event, unsigned) {
  return give(event, reinterpret_cast<CUevent>(&contexts));
}

CUresult cuEventRecord(CUevent, CUstream) {
  event_calls += "record ";
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) {
  event_calls += "wait ";
  return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream, CUstreamCaptureStatus* status) {
  return give(status,
              capture_is_on ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return give(mode, std::exchange(capture_mode, *mode));
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
  note_unsafe_call();
  Allocation allocation{current()->device, std::vector<char>(size + 256)};
  *address = (reinterpret_cast<CUdeviceptr>(allocation.bytes.data()) + 255) / 256 * 256;
  const std::lock_guard lock(mutex);
  allocations.emplace(*address, std::move(allocation));
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) { return release(allocations, address); }

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, std::size_t size, CUstream) {
  std::memcpy(reinterpret_cast<void*>(to), from, size);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, std::size_t size, CUstream) {
  std::memcpy(to, reinterpret_cast<const void*>(from), size);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, std::size_t size, CUstream) {
  std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<const void*>(from), size);
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, std::size_t size,
                         CUstream stream) {
  // Threads may share scratch memory on one stream, and this driver does not order their work.
  if (kernel_body) std::memset(reinterpret_cast<void*>(address), value, size);
  calls.push_back({"clear", stream, current()->device, 0, 0, {bytes_of(address), bytes_of(size)}});
  return CUDA_SUCCESS;
}

CUresult cuMemsetD32Async(CUdeviceptr address, unsigned word, std::size_t count, CUstream) {
  std::fill_n(reinterpret_cast<unsigned*>(address), count, word);
  return CUDA_SUCCESS;
}

/// A texture object is the address of the linear memory that it reads.
CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC* resource,
                           const CUDA_TEXTURE_DESC*, const CUDA_RESOURCE_VIEW_DESC*) {
  note_unsafe_call();
  if (resource->res.linear.devPtr % 512 != 0) return CUDA_ERROR_INVALID_VALUE;
  return give(texture, resource->res.linear.devPtr);
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC* resource, CUtexObject texture) {
  resource->resType = CU_RESOURCE_TYPE_LINEAR;
  return give(&resource->res.linear.devPtr, texture);
}

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType, cuuint32_t, void* address,
                                const cuuint64_t* extents, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t*, CUtensorMapInterleave,
                                CUtensorMapSwizzle, CUtensorMapL2promotion,
                                CUtensorMapFloatOOBfill) {
  static std::atomic<int> serial = 0;
  const TensorMap made{address, extents[0], strides[0], box[0], ++serial};
  std::memcpy(map, &made, sizeof made);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  note_unsafe_call();
  const Cubin cubin(static_cast<const char*>(image));
  auto loaded = std::make_unique<CUmod_st>();
  loaded->device = current()->device;
  for (const auto& [name, sizes] : cubin.parameter_sizes) {
    loaded->functions[name] = {name, sizes, current()->id, loaded.get()};
  }
  for (const auto& [name, size] : cubin.variable_sizes) loaded->variables[name].resize(size);
  *module = loaded.get();
  const std::lock_guard lock(mutex);
  modules.emplace(*module, std::move(loaded));
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) { return release(modules, module); }

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return give(function, &module->functions.at(name));
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t* size, CUmodule module,
                           const char* name) {
  std::vector<char>& variable = module->variables.at(name);
  *size = variable.size();
  return give(address, reinterpret_cast<CUdeviceptr>(variable.data()));
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) {
  return give(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return CUDA_SUCCESS; }

CUresult cuFuncGetParamInfo(CUfunction function, std::size_t index, std::size_t*,
                            std::size_t* size) {
  if (index >= function->parameter_sizes.size()) return CUDA_ERROR_INVALID_VALUE;
  return give(size, function->parameter_sizes[index]);
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int threads,
                                                     std::size_t shared_bytes) {
  return give(blocks, std::min(2048 / threads, 233472 / static_cast<int>(shared_bytes + 1024)));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void**) {
  unsigned long long id = 0;
  if (cuCtxGetId(nullptr, &id) != CUDA_SUCCESS || id != function->context_id) {
    return CUDA_ERROR_INVALID_HANDLE;
  }
  Call call{function->name, config->hStream, current()->device, config->gridDimX,
            config->blockDimX};
  for (const std::size_t size : function->parameter_sizes) {
    call.arguments.emplace_back(static_cast<const char*>(*arguments++), size);
  }
  call.overlaps = std::ranges::count(config->attrs, config->attrs + config->numAttrs,
                                     CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                     &CUlaunchAttribute::id) > 0;
  call.variables = &function->module->variables;
  if (kernel_body) kernel_body(call);
  calls.push_back(std::move(call));
  return CUDA_SUCCESS;
}
