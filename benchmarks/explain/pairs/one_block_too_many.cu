// One block more than there are multiprocessors makes a second wave.
__global__ void kernel(const float* in, float* out, int n) {
  const int share = (n + gridDim.x - 1) / gridDim.x;
  for (int i = blockIdx.x * share + threadIdx.x; i < min(n, (blockIdx.x + 1) * share); i += 1024) {
    float x = in[i];
    for (int k = 0; k < 200; ++k) x = x * 0.5f + 0.1f;
    out[i] = x;
  }
}
