// A barrier in each round, where warps take turns at the long part.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i];
  for (int round = 0; round < 32; ++round) {
    if (threadIdx.x / 32 == round) {
      for (int k = 0; k < 100; ++k) x = x * 0.5f + 0.25f;
    }
    if (SLOW) __syncthreads();  // here
  }
  out[i] = x;
}
