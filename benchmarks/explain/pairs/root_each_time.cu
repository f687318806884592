// Distances are compared by their roots.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i];
  int near = 0;
  for (int k = 0; k < 128; ++k) {
    const float squared = (x - k) * (x - k) + 1;
    near += SLOW ? rsqrtf(squared) * __frcp_rn(1) > 0.015625f : squared < 4096;  // here
  }
  out[i] = near;
}
