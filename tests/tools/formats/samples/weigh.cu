#if !defined(kernel_tuner) || block_size_y != 1 || grid_size_x * block_size_x * tile < 100
#error a macro of Kernel Tuner's is missing
#endif
__constant__ float weights[16];
__global__ void weigh(float* out, const float* in, const float* passed) {
  if (passed[2] != weights[2]) __trap();
  int first = (blockIdx.x * block_size_x + threadIdx.x) * tile;
#pragma unroll loop_unroll_factor
  for (int i = 0; i < tile; ++i) {
    if (first + i < 100) out[first + i] = in[first + i + 3] * weights[3];
  }
}
