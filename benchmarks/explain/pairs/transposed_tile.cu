// A product whose second tile is stored transposed, and so read down its columns.
__global__ void kernel(const float* in, float* out, int n) {
  __shared__ float a[32][32], b[32][32];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y,
            column = blockIdx.x * 32 + x;
  float sum = 0;
  for (int t = 0; t < 1024; t += 32) {
    a[y][x] = in[row * 1024 + t + x];
    (SLOW ? b[x][y] : b[y][x]) = in[(t + y) * 1024 + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += a[y][k] * (SLOW ? b[x][k] : b[k][x]);  // here
    __syncthreads();
  }
  out[row * 1024 + column] = sum;
}
