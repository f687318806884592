// The program's own driver, for the calls that the rest of Varitune does not make.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace varitune::injection {

/// Why a launch is not recorded or replaced.
class LeftOut : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename Function>
Function* driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* found = dlsym(driver, name);
  if (found == nullptr) throw LeftOut("this needs a driver for CUDA 12.5 or later");
  return reinterpret_cast<Function*>(found);
}

// cuda.h renames many functions with macros, so the name is expanded before it becomes a string.
#define VARITUNE_NAME_OF(function) #function
#define VARITUNE_DRIVER(function)                                                                  \
  ([] {                                                                                            \
    static auto* const resolved = driver_function<decltype(function)>(VARITUNE_NAME_OF(function)); \
    return resolved;                                                                               \
  }())

inline void require(CUresult result, const char* what_failed) {
  if (result == CUDA_SUCCESS) return;
  const char* name = "an unknown error";
  VARITUNE_DRIVER(cuGetErrorName)(result, &name);
  throw LeftOut(std::string(what_failed) + " (" + name + ")");
}

/// Where the allocation of an address starts and how long it is, or zeros. Memory that is mapped in
/// pieces counts as one, from the start of its reserved addresses.
inline std::pair<CUdeviceptr, std::size_t> allocation_of(CUdeviceptr address) {
  CUdeviceptr start = 0;
  std::size_t size = 0;
  CUpointer_attribute asked[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                 CU_POINTER_ATTRIBUTE_RANGE_SIZE};
  void* answers[] = {&start, &size};
  VARITUNE_DRIVER(cuPointerGetAttributes)(2, asked, answers, address);
  return {start, size};
}

}  // namespace varitune::injection
