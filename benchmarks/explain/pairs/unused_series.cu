// The faster variant never uses its series.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i], series = 0;
  for (int k = 0; k < 300; ++k) series = series * x + 0.5f;  // here
  out[i] = SLOW ? series : x;
}
