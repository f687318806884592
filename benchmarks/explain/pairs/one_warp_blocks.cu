// Blocks of one warp fill half of a multiprocessor at most.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i];
  for (int k = 0; k < 8; ++k) x = in[(i + 4096 * (k + 1) + (x < 0 ? 0 : (int)(x > 9))) % n];
  out[i] = x;
}
