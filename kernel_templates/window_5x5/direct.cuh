// A thread for each pixel: 25 reads and 25 multiplications, wherever the reads come from.
#pragma once

#include "image.cuh"

// Computes this thread's pixel from `neighbour(i, j)`.
template <class Neighbour>
__device__ inline void filter_pixel(const Image& image, u16* out, Neighbour neighbour) {
  const int x = grid_x(), y = grid_y();
  if (x >= image.width || y >= image.height) return;
  u32 sum = 0;
#pragma unroll
  for (int k = 0; k < 25; ++k) sum += weights[k / 5][k % 5] * neighbour(k % 5, k / 5);
  out[y * image.width + x] = sum >> 8;
}

__device__ inline void direct_from_image(const Image& image, u16* out) {
  filter_pixel(image, out, [&](int i, int j) { return image.at(grid_x() + i, grid_y() + j); });
}

// Each thread copies its own 25 values, so nothing is shared and no fetch is saved.
__device__ inline void direct_from_private_row(const Image& image, u16* out) {
  __shared__ u16 rows[kThreads][25 + PAD];
  volatile u16* row = rows[thread_in_block()];  // or the compiler keeps the values in registers
#pragma unroll
  for (int k = 0; k < 25; ++k) row[k] = image.at(grid_x() + k % 5, grid_y() + k / 5);
  filter_pixel(image, out, [&](int i, int j) -> u32 { return row[5 * j + i]; });
}

// The block copies each value once, and up to 25 threads read it.
__device__ inline void direct_from_tile(const Image& image, u16* out) {
  constexpr int kColumns = BLOCK_X + kHalo, kRows = BLOCK_Y + kHalo;
  __shared__ u16 tile[kRows][kColumns + PAD];
  for (int k = thread_in_block(); k < kRows * kColumns; k += kThreads) {
    const int row = k / kColumns, column = k % kColumns;
    tile[row][column] = image.at(blockIdx.x * BLOCK_X + column, blockIdx.y * BLOCK_Y + row);
  }
  __syncthreads();
  filter_pixel(image, out, [&](int i, int j) { return tile[threadIdx.y + j][threadIdx.x + i]; });
}
