__global__ void scale(const float* x, float* out, int n) {
  for (int item = 0; item < ITEMS; ++item) {
    const int i = (blockIdx.x * ITEMS + item) * BLOCK + threadIdx.x;
    if (i < n) out[i] = 2 * x[i];
  }
}
