// Eight warps share a tile, two down and four across. All threads copy the next stages while the
// tensor cores work on this one, but every operand still has to pass through registers.
#pragma once

#include "tiling.cuh"

constexpr int kWarpRows = TILE_M / 2, kWarpColumns = TILE_N / 4;
constexpr int kStageBytes = (TILE_M + TILE_N) * kRowBytes;  // a's tile, then b's

// Starts a copy of rows of `from` into shared memory. What lies outside it becomes zeros.
template <int Rows>
__device__ inline void copy_tile(unsigned to, const bf16* from, int top, int rows, int start,
                                 int k) {
#pragma unroll
  for (int i = 0; i < Rows * 8 / THREADS; ++i) {
    const int row = (i * THREADS + threadIdx.x) / 8, piece = threadIdx.x % 8;
    const bool inside = top + row < rows && start + 8 * piece < k;
    asm volatile(
        "cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to + swizzled<kRowBytes>(row, piece)),
        "l"(inside ? from + size_t(top + row) * k + start + 8 * piece : from),
        "r"(inside ? 16 : 0));
  }
}

// 16 rows by 16 of k, as four 8 x 8 matrices: the upper and lower left, then the right.
__device__ inline uint4 load_fragment(unsigned tile, int top, int step) {
  const int lane = threadIdx.x % 32;
  uint4 f;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(f.x), "=r"(f.y), "=r"(f.z), "=r"(f.w)
               : "r"(tile + swizzled<kRowBytes>(top + lane % 16, 2 * step + lane / 16)));
  return f;
}

__device__ inline void multiply_add(float4& sum, uint4 a, unsigned b_left, unsigned b_right) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, "
      "{%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sum.x), "+f"(sum.y), "+f"(sum.z), "+f"(sum.w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b_left), "r"(b_right));
}

__device__ inline void by_warps(const Operands& o, int group) {
  const int2 tile =
      row_and_column_of(blockIdx.x, ceil_div(o.m, TILE_M), ceil_div(o.n, TILE_N), group);
  const int top = tile.x * TILE_M, left = tile.y * TILE_N, slices = ceil_div(o.k, kDepth);
  const int warp_top = threadIdx.x / 128 * kWarpRows,
            warp_left = threadIdx.x / 32 % 4 * kWarpColumns;
  const auto stage_of = [](int slice) { return shared_start() + slice % STAGES * kStageBytes; };
  const auto fetch = [&](int slice) {
    if (slice < slices) {
      copy_tile<TILE_M>(stage_of(slice), o.a, top, o.m, slice * kDepth, o.k);
      copy_tile<TILE_N>(stage_of(slice) + TILE_M * kRowBytes, o.b, left, o.n, slice * kDepth, o.k);
    }
    asm volatile("cp.async.commit_group;");
  };

  float4 sums[kWarpRows / 16][kWarpColumns / 8] = {};
  for (int slice = 0; slice < STAGES - 1; ++slice) fetch(slice);
  for (int slice = 0; slice < slices; ++slice) {
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    __syncthreads();  // this slice has arrived, and the stage of the last one is free
    fetch(slice + STAGES - 1);
#pragma unroll
    for (int step = 0; step < kDepth / 16; ++step) {
      uint4 a[kWarpRows / 16];
#pragma unroll
      for (int i = 0; i < kWarpRows / 16; ++i)
        a[i] = load_fragment(stage_of(slice), warp_top + 16 * i, step);
#pragma unroll
      for (int j = 0; j < kWarpColumns / 16; ++j) {
        const uint4 b = load_fragment(stage_of(slice), TILE_M + warp_left + 16 * j, step);
#pragma unroll
        for (int i = 0; i < kWarpRows / 16; ++i) {
          multiply_add(sums[i][2 * j], a[i], b.x, b.z);
          multiply_add(sums[i][2 * j + 1], a[i], b.y, b.w);
        }
      }
    }
  }

  const auto store = [&](int row, int column, float first, float second) {
    if (row < o.m && column < o.n)
      *reinterpret_cast<unsigned*>(o.c + size_t(row) * o.n + column) = pack(first, second);
  };
#pragma unroll
  for (int i = 0; i < kWarpRows / 16; ++i) {
#pragma unroll
    for (int j = 0; j < kWarpColumns / 8; ++j) {
      const int row = top + warp_top + 16 * i + threadIdx.x % 32 / 4;
      const int column = left + warp_left + 8 * j + threadIdx.x % 4 * 2;
      store(row, column, sums[i][j].x, sums[i][j].y);
      store(row + 8, column, sums[i][j].z, sums[i][j].w);
    }
  }
}
