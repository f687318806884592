// A product that reads its operands from global memory again for each element.
__global__ void kernel(const float* in, float* out, int n) {
  __shared__ float a[16][16], b[16][16];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y,
            column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int t = 0; t < 1024; t += 16) {
    if (SLOW) {
      for (int k = t; k < t + 16; ++k) sum += in[row * 1024 + k] * in[k * 1024 + column];  // here
      continue;
    }
    a[y][x] = in[row * 1024 + t + x];
    b[y][x] = in[(t + y) * 1024 + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += a[y][k] * b[k][x];
    __syncthreads();
  }
  out[row * 1024 + column] = sum;
}
