// The two forms that need no tensor cores, and so take any size on any device.
#pragma once

#include "operands.cuh"

// Two loads for each multiplication, and neighbouring threads read b a whole row apart.
__device__ inline void by_elements(const Operands& o) {
  const int across = (o.n + 15) / 16;
  const int i = blockIdx.x / across * 16 + threadIdx.x / 16,
            j = blockIdx.x % across * 16 + threadIdx.x % 16;
  if (i >= o.m || j >= o.n) return;
  float sum = 0;
  for (int l = 0; l < o.k; ++l)
    sum += float(o.a[size_t(i) * o.k + l]) * float(o.b[size_t(j) * o.k + l]);
  o.c[size_t(i) * o.n + j] = sum;
}

// A block reads each value once for 64 products, and a thread each shared value once for four.
__device__ inline void by_shared_tiles(const Operands& o) {
  __shared__ float a[16][64 + 1], b[16][64 + 1];
  const int across = (o.n + 63) / 64, top = blockIdx.x / across * 64,
            left = blockIdx.x % across * 64;
  const int y = threadIdx.x / 16, x = threadIdx.x % 16;
  float sums[4][4] = {};
  for (int start = 0; start < o.k; start += 16) {
    const auto read = [&](const bf16* from, int row, int rows) {
      return row < rows && start + x < o.k ? float(from[size_t(row) * o.k + start + x]) : 0;
    };
    for (int row = y; row < 64; row += 16) {
      a[x][row] = read(o.a, top + row, o.m);
      b[x][row] = read(o.b, left + row, o.n);
    }
    __syncthreads();
    for (int l = 0; l < 16; ++l) {
#pragma unroll
      for (int e = 0; e < 16; ++e)
        sums[e / 4][e % 4] += a[l][y + e / 4 * 16] * b[l][x + e % 4 * 16];
    }
    __syncthreads();
  }
#pragma unroll
  for (int e = 0; e < 16; ++e) {
    const int i = top + y + e / 4 * 16, j = left + x + e % 4 * 16;
    if (i < o.m && j < o.n) o.c[size_t(i) * o.n + j] = sums[e / 4][e % 4];
  }
}
