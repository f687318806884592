// The sums of a symmetric walk, by rows or by columns. Only loads are strided.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int rows = n / 64;
  float sum = 0;
  for (int k = 0; k < 64; ++k) sum += in[SLOW ? i * 64 + k : k * rows + i];  // here
  out[i] = sum;
}
