// Compiled twice: to a cubin, and as a plain C++ program that launches it through the driver.
#ifdef __CUDACC__
extern "C" __global__ void count_up(int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i + n;
}
#else
#include <cuda.h>

int main() {
  CUcontext context;
  CUmodule module;
  CUfunction function;
  cuInit(0);
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxSetCurrent(context);
  cuModuleLoad(&module, "driver.cubin");
  cuModuleGetFunction(&function, module, "count_up");

  struct {
    CUdeviceptr out;
    int n;
  } packed{0, 4096};
  cuMemAlloc(&packed.out, packed.n * sizeof(int));
  void* arguments[] = {&packed.out, &packed.n};
  cuLaunchKernel(function, 32, 1, 1, 128, 1, 1, 0, nullptr, arguments, nullptr);

  packed.n = 1000;
  size_t size = 12;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  const CUlaunchConfig config{16, 1, 1, 64, 1, 1};
  cuLaunchKernelEx(&config, function, nullptr, extra);
  return cuCtxSynchronize();
}
#endif
