// How the wgmma form cuts a product into jobs, and shares those out among resident blocks.
//
// A tile has TILE_M rows of one operand down its side, and `width` rows of the other across. The
// launch picks the width, in steps of 16 up to TILE_N, so that the last wave of tiles is full too.
// That fits only one of the two sizes closely. A `transposed` product has b down the side, and so
// fits m instead of n. The space file works out both ways round, and takes the quicker.
#pragma once

#include "tiling.cuh"

// A tile, and the slices of k that one block sums for it.
struct Job {
  int top, left, split, first_slice, end_slice;
};

struct Jobs {
  Operands o;
  int group, splits, width;
  bool transposed;

  __device__ int down() const { return transposed ? o.n : o.m; }
  __device__ int across() const { return transposed ? o.m : o.n; }
  // A short operand has a short box, since filling with zeros takes as long as loading. The rest of
  // its tile may then hold anything, which reaches only rows that are never stored.
  __device__ int height() const { return min(TILE_M, ceil_div(down(), 16) * 16); }
  __device__ int rows() const { return ceil_div(down(), TILE_M * CLUSTER); }
  __device__ int columns() const { return ceil_div(across(), width); }
  __device__ int tiles() const { return rows() * columns(); }
  __device__ int number(int turn) const { return (blockIdx.x + turn * gridDim.x) / CLUSTER; }
  __device__ bool has(int turn) const { return number(turn) < tiles() * splits; }
  __device__ Job operator[](int turn) const {
    const int split = number(turn) / tiles(), slices = ceil_div(o.k, kDepth);
    const int2 tile = row_and_column_of(number(turn) % tiles(), rows(), columns(), group);
    return {(tile.x * CLUSTER + int(blockIdx.x % CLUSTER)) * TILE_M, tile.y * width, split,
            split * slices / splits, (split + 1) * slices / splits};
  }
};
