// The program's own driver. The injected library links nothing but the C++ library, so that it
// brings no other version of anything into the program.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace varitune::capture {

/// Why a launch is not recorded.
class LeftOut : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <typename Function>
Function* driver_function(const char* name) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  void* found = dlsym(driver, name);
  if (found == nullptr) throw LeftOut("capture needs a driver for CUDA 12.5 or later");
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

}  // namespace varitune::capture
