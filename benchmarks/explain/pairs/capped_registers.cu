// A cap of 32 registers makes 48 sums spill.
__global__ void __launch_bounds__(256, SLOW ? 8 : 1) kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sums[48];
  for (int k = 0; k < 48; ++k) sums[k] = k;
#pragma unroll 1
  for (int r = 0; r < n >> 18; ++r) {
    const float x = in[(i + r) % n];
    for (int k = 0; k < 48; ++k) sums[k] = sums[k] * 0.5f + x;  // here
  }
  float total = 0;
  for (int k = 0; k < 48; ++k) total += sums[k];
  out[i] = total;
}
