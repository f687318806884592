// A stand-in for libcuda.so.1 with one GPU, whose kernels do nothing. While $FAILURE is set, a
// kernel named `k` fails with that error code. $LOAD_FAILURE is the same for loading a cubin,
// $MAJOR is the compute capability's first number, $MPS turns that on, $SM_COUNT gives the
// multiprocessors and $OPEN_FAILURE is the code for opening it. Its other functions just succeed.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

struct CUfunc_st {
  bool is_variant;
};

namespace {

CUfunc_st variant{true}, other{false};
CUresult sticky = CUDA_SUCCESS;
constexpr std::size_t memory_bytes = 1 << 30;
std::size_t allocated = 0;

template <typename T, typename U>
CUresult give(T* to, U value) {
  *to = value;
  return CUDA_SUCCESS;
}

int setting(const char* name, int otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoi(text) : otherwise;
}

}  // namespace

CUresult cuInit(unsigned) { return static_cast<CUresult>(setting("INIT_FAILURE", CUDA_SUCCESS)); }
CUresult cuDriverGetVersion(int* version) { return give(version, 12040); }
CUresult cuDeviceGetCount(int* count) { return give(count, 1); }
CUresult cuDeviceTotalMem(std::size_t* bytes, CUdevice) { return give(bytes, memory_bytes); }
CUresult cuMemGetInfo(std::size_t* free, std::size_t*) {
  return give(free, memory_bytes - allocated);
}
CUresult cuGetErrorName(CUresult, const char**) { return CUDA_ERROR_INVALID_VALUE; }

CUresult cuDeviceGetName(char* name, int size, CUdevice) {
  std::snprintf(name, size, "Idle");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    return give(value, setting("MAJOR", 9));
  if (attribute == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
    return give(value, setting("SM_COUNT", 8));
  if (attribute == CU_DEVICE_ATTRIBUTE_MPS_ENABLED) return give(value, setting("MPS", 0));
  return give(value, attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR ? 0 : 65536);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) {
  return static_cast<CUresult>(setting("OPEN_FAILURE", CUDA_SUCCESS));
}

/// $CARD gives a test a lock of its own.
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice) {
  return give(&uuid->bytes[15], static_cast<char>(setting("CARD", 0)));
}

CUresult cuMemAlloc(CUdeviceptr* address, std::size_t size) {
  if (allocated + size > memory_bytes) return CUDA_ERROR_OUT_OF_MEMORY;
  allocated += size;
  return give(address, size << 8);
}

CUresult cuMemFree(CUdeviceptr address) { return give(&allocated, allocated - (address >> 8)); }

CUresult cuMemGetAllocationGranularity(std::size_t* bytes, const CUmemAllocationProp*,
                                       CUmemAllocationGranularity_flags) {
  return give(bytes, 2 << 20);
}

CUresult cuMemHostAlloc(void** memory, std::size_t, unsigned) {
  static unsigned word = 0;
  return give(memory, &word);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr, std::size_t size, CUstream) {
  std::memset(to, 0, size);
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule*, const void*) {
  return static_cast<CUresult>(setting("LOAD_FAILURE", CUDA_SUCCESS));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule, const char* name) {
  return give(function, std::string(name) == "k" ? &variant : &other);
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) {
  return give(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0);
}

CUresult cuFuncGetParamInfo(CUfunction, std::size_t, std::size_t*, std::size_t*) {
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction, int, std::size_t) {
  return give(blocks, 1);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig*, CUfunction function, void**, void**) {
  if (function->is_variant) sticky = static_cast<CUresult>(setting("FAILURE", sticky));
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream) { return sticky; }
CUresult cuEventElapsedTime(float* milliseconds, CUevent, CUevent) { return give(milliseconds, 1); }
