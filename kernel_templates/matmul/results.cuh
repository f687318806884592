// How the wgmma form gets a tile's sums from registers to global memory.
#pragma once

#include "hopper.cuh"
#include "jobs.cuh"

constexpr int kBands = TILE_M / 64 / WARPGROUPS;          // of 64 rows, for each warpgroup
constexpr int kBoxBytes = 64 * kRowBytes;                 // of 64 x 64 results
constexpr int kAllBoxBytes = 2 * WARPGROUPS * kBoxBytes;  // at the start of shared memory

// A thread's sums: for each band and each 8 columns, two in one row and two in the row 8 below.
using Sums = float[kBands][TILE_N / 2];

__device__ inline int band_top(int band) { return (threadIdx.x / 128 * kBands + band) * 64; }

// Copies a box to the part of c that starts at `top` and `left` and ends before `bottom` and
// `right`.
template <class Unit>
__device__ inline void copy_box(unsigned box, const Operands& o, int top, int left, int bottom,
                                int right) {
  constexpr int each = sizeof(Unit) / 2, in_row = 64 / each;
  const int column = threadIdx.x % in_row * each;
  if (left + column >= right) return;
#pragma unroll 4
  for (int row = threadIdx.x % 128 / in_row; row < min(64, bottom - top); row += 128 / in_row) {
    const unsigned from = box + swizzled<kRowBytes>(row, column / 8) + column % 8 * 2;
    *reinterpret_cast<Unit*>(o.c + size_t(top + row) * o.n + left + column) =
        *static_cast<const Unit*>(__cvta_shared_to_generic(from));
  }
}

// Sends a box that starts `column` columns into a tile on its way. The copy engine takes only whole
// boxes, and only where the rows of c are whole 16 bytes. The warpgroup itself copies the others.
__device__ inline void send_box(unsigned box, const Jobs& jobs, const Job& job, int band,
                                int column, const TensorMap& c_map) {
  const Operands& o = jobs.o;
  const int down = job.top + band_top(band), across = job.left + column;
  const int end = min(jobs.across(), job.left + jobs.width);
  const int top = jobs.transposed ? across : down, left = jobs.transposed ? down : across;
  const int bottom = jobs.transposed ? end : o.m, right = jobs.transposed ? o.n : end;
  if (o.n % 8 != 0) {
    copy_box<unsigned short>(box, o, top, left, bottom, right);
  } else if (column + 64 > jobs.width) {
    copy_box<uint4>(box, o, top, left, bottom, right);
  } else if (threadIdx.x % 128 == 0) {
    store_box(c_map, top, left, box);
  }
  commit_stores();
}

// Through shared memory, since a thread's own sums are only four bytes of any row. A warpgroup
// fills one of its two boxes while the other drains.
__device__ inline void store_results(const Sums& sums, const Jobs& jobs, const Job& job,
                                     const TensorMap& c_map, int& boxes) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32 % 4;
#pragma unroll
  for (int band = 0; band < kBands; ++band) {
#pragma unroll
    for (int left = 0; left < TILE_N; left += 64) {
      if (left >= jobs.width) break;
      const unsigned box = shared_start() + (threadIdx.x / 128 * 2 + boxes++ % 2) * kBoxBytes;
      wait_for_stores<1>();
      sync_warpgroup();
#pragma unroll
      for (int column = 0; column < 64; column += 16) {
        const float* s = &sums[band][(left + column) / 2];
        const uint4 fragment{pack(s[0], s[1]), pack(s[2], s[3]), pack(s[4], s[5]),
                             pack(s[6], s[7])};
        if (jobs.transposed) {
          store_fragment_transposed(
              box + swizzled<kRowBytes>(column + lane / 16 * 8 + lane % 8, 2 * warp + lane / 8 % 2),
              fragment);
        } else {
          store_fragment(box + swizzled<kRowBytes>(16 * warp + lane % 16, column / 8 + lane / 16),
                         fragment);
        }
      }
      publish_shared();
      sync_warpgroup();
      send_box(box, jobs, job, band, left, c_map);
    }
  }
}

// The sums over one part of k, as they are, for `add_splits`.
__device__ inline void store_partial(const Sums& sums, const Jobs& jobs, const Job& job,
                                     float* partial) {
  const Operands& o = jobs.o;
  const int left = job.left + threadIdx.x % 4 * 2;
  const int columns = min(jobs.across(), job.left + jobs.width) - left;
  const int top = job.top + band_top(0) + threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4;
  partial += size_t(job.split) * o.m * o.n;
#pragma unroll
  for (int half = 0; half < 2 * kBands; ++half) {
    const int row = top + half / 2 * 64 + half % 2 * 8;
    if (row >= jobs.down()) continue;
    const float* s = &sums[half / 2][half % 2 * 2];
    if (jobs.transposed) {
      float* to = partial + size_t(left) * o.n + row;
#pragma unroll
      for (int column = 0; column < TILE_N; column += 8, to += size_t(8) * o.n) {
        if (column >= columns) break;
        to[0] = s[column / 2];
        if (column + 1 < columns) to[o.n] = s[column / 2 + 1];
      }
    } else {
      float* to = partial + size_t(row) * o.n + left;
#pragma unroll
      for (int column = 0; column < TILE_N; column += 8) {
        if (column < columns)
          *reinterpret_cast<float2*>(to + column) = {s[column / 2], s[column / 2 + 1]};
      }
    }
  }
}
