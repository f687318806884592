// Stands in for libcuda.so.1, with one kernel. It prints each launch that reaches it.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

int launch(const char* which, unsigned grid_x, unsigned block_z, unsigned shared_bytes,
           void** arguments) {
  std::printf("%s %u %u %u %d\n", which, grid_x, block_z, shared_bytes,
              *static_cast<int*>(arguments[0]));
  return grid_x == 0 ? 1 : 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are the driver's names
extern "C" {

int cuInit(unsigned /*flags*/) {
  if (const char* library = std::getenv("CUDA_INJECTION64_PATH"))
    reinterpret_cast<int (*)()>(dlsym(dlopen(library, RTLD_NOW), "InitializeInjection"))();
  return 0;
}

int cuLaunchKernel(void*, unsigned x, unsigned, unsigned, unsigned, unsigned, unsigned z,
                   unsigned shared_bytes, void*, void** arguments, void**) {
  return launch("legacy", x, z, shared_bytes, arguments);
}

int cuLaunchKernel_ptsz(void*, unsigned x, unsigned, unsigned, unsigned, unsigned, unsigned z,
                        unsigned shared_bytes, void*, void** arguments, void**) {
  return launch("per-thread", x, z, shared_bytes, arguments);
}

int cuLaunchKernel_of_the_future() { return std::puts("future") < 0 ? 1 : 0; }

int cuGetProcAddress_v2(const char* name, void** address, int version, std::uint64_t flags, void*) {
  *address = std::string_view(name) == "cuGetProcAddress"
                 ? reinterpret_cast<void*>(cuGetProcAddress_v2)
             : version >= 99'000
                 ? reinterpret_cast<void*>(cuLaunchKernel_of_the_future)
                 : reinterpret_cast<void*>(flags == 2 ? cuLaunchKernel_ptsz : cuLaunchKernel);
  return 0;
}

int cuCtxGetId(void*, unsigned long long*) { return 0; }
int cuCtxGetDevice(int*) { return 0; }
int cuFuncGetModule(void**, void*) { return 0; }
int cuFuncGetParamInfo(void*, std::size_t, std::size_t*, std::size_t*) { return 1; }
int cuFuncGetName(const char** name, void*) {
  *name = "only";
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
