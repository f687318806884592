#include "scale_symbols.cuh"

__global__ void scale(const int* in, cudaTextureObject_t in_tex, int* out, int n, int per_thread,
                      float factor) {
#if BLOCK == 512
#error a block of 512 threads is not supported
#endif
  const int first = (blockIdx.x * BLOCK + threadIdx.x) * per_thread;
  for (int i = first; i < first + per_thread && i < n; ++i) {
    const int value = TEXTURE ? tex1Dfetch<int>(in_tex, i) : in[i];
    out[i] = static_cast<int>(value * factor) * table::weights[i % 4] + bias;
  }
}
