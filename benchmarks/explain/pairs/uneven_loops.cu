// One lane in each warp has a long loop.
__global__ void kernel(const float* in, float* out, int n) {
  const int t = SLOW ? threadIdx.x : threadIdx.x % 8 * 32 + threadIdx.x / 8;
  const int i = blockIdx.x * 256 + t;
  float x = in[i];
  const int steps = t % 32 == 0 ? n >> 12 : 4;
  for (int k = 0; k < steps; ++k) x = x * 0.5f + 0.25f;  // here
  out[i] = x;
}
