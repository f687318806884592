__global__ void scale(const float* in, float* out, float factor, int n) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) out[i] = factor * in[i];
}
