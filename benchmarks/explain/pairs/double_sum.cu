// A sum of floats is kept in a double.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i];
  double wide = 0;
  float narrow = 0;
  for (int k = 0; k < 64; ++k) {
    if (SLOW) wide += x * x + k;  // here
    if (!SLOW) narrow += x * x + k;
  }
  out[i] = wide + narrow;
}
