// y = a x, with LANES threads to a row. WIDE loads four values at a time, and has no tail.
__global__ void gemv(const float* a, const float* x, float* y, int rows, int columns) {
  const int row = blockIdx.x * (BLOCK / LANES) + threadIdx.x / LANES, lane = threadIdx.x % LANES;
  const float* own = a + size_t(min(row, rows - 1)) * columns;
  float sum = 0;
#pragma unroll UNROLL
  for (int i = lane; i < (WIDE ? columns / 4 : columns); i += LANES) {
    if (WIDE) {
      const float4 u = reinterpret_cast<const float4*>(own)[i];
      const float4 v = reinterpret_cast<const float4*>(x)[i];
      sum += u.x * v.x + u.y * v.y + u.z * v.z + u.w * v.w;
    } else {
      sum += own[i] * x[i];
    }
  }
  for (int step = min(LANES, 32) / 2; step > 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  if (LANES > 32) {
    __shared__ float of_warp[BLOCK / 32];
    of_warp[threadIdx.x / 32] = sum;
    __syncthreads();
    for (int warp = 1; lane == 0 && warp < LANES / 32; ++warp)
      sum += of_warp[threadIdx.x / 32 + warp];
  }
  if (lane == 0 && row < rows) y[row] = sum;
}
