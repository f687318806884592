// What both tensor-core forms share: the order of the tiles, and their layout in shared memory.
#pragma once

#include "operands.cuh"

constexpr int kDepth = 64;  // of a stage along k, which makes a row of a tile 128 bytes
constexpr int kRowBytes = 2 * kDepth;

__device__ inline int ceil_div(int a, int b) { return (a + b - 1) / b; }

// Tiles are numbered down `group` rows at a time, so that those in flight together form a square
// and find each other's operands in L2.
__device__ inline int2 row_and_column_of(int tile, int rows, int columns, int group) {
  const int first = tile / (group * columns) * group, height = min(group, rows - first);
  const int within = tile - first * columns;
  return {first + within % height, within / height};
}

// Permutes the 16-byte pieces of each row, so that a column of them covers all the banks. It is
// the tensor maps' own swizzle.
template <int RowBytes>
__device__ inline unsigned swizzled(int row, int piece) {
  const unsigned offset = row * RowBytes + piece * 16;
  return offset ^ (offset >> 7 & (RowBytes / 16 - 1)) << 4;
}

__device__ inline unsigned shared_start() {
  extern __shared__ __align__(1024) char shared[];
  return __cvta_generic_to_shared(shared);
}

__device__ inline unsigned pack(float low, float high) {
  const __nv_bfloat162 pair = __floats2bfloat162_rn(low, high);
  return reinterpret_cast<const unsigned&>(pair);
}
