__global__ void square(const int* in, int* out, int n) {
  const int i = blockIdx.x * BLOCK + threadIdx.x;
  if (i < n) out[i] = in[i] * in[i];
}
