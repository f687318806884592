// Neighbouring lanes take different series.
__global__ void kernel(const float* in, float* out, int n) {
  const int t = SLOW ? threadIdx.x : threadIdx.x % 128 * 2 + threadIdx.x / 128;
  const int i = blockIdx.x * 256 + t;
  float x = in[i];
  if (t % 2 == 0) {
    for (int k = 0; k < 256; ++k) x = x * 0.75f + 0.1f;  // here
  } else {
    for (int k = 0; k < 256; ++k) x = 0.3f - x * x * 0.2f;  // here
  }
  out[i] = x;
}
