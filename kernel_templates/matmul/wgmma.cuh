// One thread asks the copy engine for tiles, and the tensor cores read those straight from shared
// memory, so the other threads only hold the sums. Blocks stay resident and take tile after tile,
// which lets the next tile's loads run under this one's stores.
//
//   SPECIALISED   the loading thread has a warp of its own, and never holds up a product
//   CLUSTER       blocks one above the other each load a part of b's tile, for all of them
//   splits        k is cut into parts for several blocks, where there are too few tiles
#pragma once

#include "hopper.cuh"
#include "tiling.cuh"

constexpr int kWarps = 4 * WARPGROUPS;              // that multiply
constexpr int kBands = TILE_M / 64 / WARPGROUPS;    // of 64 rows, for each warpgroup
constexpr int kBoxColumns = TILE_N % 64 ? 32 : 64;  // of a warp's 16 rows in one store
constexpr int kBoxBytes = 16 * 2 * kBoxColumns;

// Shared memory holds the stages, then two boxes of results for each warp, then the barriers.
struct Stage {
  int index = 0, parity = 0;

  __device__ unsigned a() const { return shared_start() + index * kStageBytes; }
  __device__ unsigned b() const { return a() + TILE_M * kRowBytes; }
  __device__ Barrier full() const {
    return {shared_start() + STAGES * kStageBytes + 2 * kWarps * kBoxBytes + 16 * index};
  }
  __device__ Barrier empty() const { return {full().address + 8}; }
  __device__ void advance() {
    if (++index == STAGES) index = 0, parity ^= 1;
  }
};

// A tile of c, and the slices of k that one block sums for it.
struct Job {
  int top, left, split, first_slice, end_slice;
};

struct Jobs {
  Operands o;
  int group, splits;

  __device__ int rows() const { return ceil_div(o.m, TILE_M * CLUSTER); }
  // A short a has a short box, since filling with zeros takes as long as loading. The rest of its
  // tile may then hold anything, which reaches only rows that are never stored.
  __device__ int a_rows() const { return min(TILE_M, ceil_div(o.m, 16) * 16); }
  __device__ int tiles() const { return rows() * ceil_div(o.n, TILE_N); }
  __device__ int number(int turn) const { return (blockIdx.x + turn * gridDim.x) / CLUSTER; }
  __device__ bool has(int turn) const { return number(turn) < tiles() * splits; }
  __device__ Job operator[](int turn) const {
    const int split = number(turn) / tiles(), slices = ceil_div(o.k, kDepth);
    const int2 tile =
        row_and_column_of(number(turn) % tiles(), rows(), ceil_div(o.n, TILE_N), group);
    return {(tile.x * CLUSTER + int(blockIdx.x % CLUSTER)) * TILE_M, tile.y * TILE_N, split,
            split * slices / splits, (split + 1) * slices / splits};
  }
};

// Goes through this block's slices, as far ahead of the products as there are free stages.
struct Loader {
  const Jobs& jobs;
  const TensorMap &a_map, &b_map;
  Stage stage;
  Job job{};
  int turn = 0;

  __device__ bool load_next() {
    if (job.first_slice == job.end_slice) {
      if (!jobs.has(turn)) return false;
      job = jobs[turn++];
    }
    const int start = job.first_slice++ * kDepth,
              own_rows = blockIdx.x % CLUSTER * (TILE_N / CLUSTER);
    stage.empty().wait(stage.parity ^ 1);  // which a new barrier lets pass
    stage.full().arrive_and_expect((jobs.a_rows() + TILE_N) * kRowBytes);
    load_box<1>(stage.a(), a_map, job.top, start, stage.full());
    load_box<CLUSTER>(stage.b() + own_rows * kRowBytes, b_map, job.left + own_rows, start,
                      stage.full());
    stage.advance();
    return true;
  }
};

// A thread's sums: for each band and each 8 columns, two in one row and two in the row 8 below.
using Sums = float[kBands][TILE_N / 2];

__device__ inline int band_top(int band) { return (threadIdx.x / 128 * kBands + band) * 64; }
__device__ inline int warp_top(int band) { return band_top(band) + threadIdx.x / 32 % 4 * 16; }

// One slice's products are always queued behind the last one's, so the tensor cores never drain.
template <class Release>
__device__ inline void sum_slices(Sums& sums, const Job& job, Stage& stage, Release release) {
  Stage last;
  for (int slice = job.first_slice; slice < job.end_slice; ++slice) {
    stage.full().wait(stage.parity);
    begin_products();
#pragma unroll
    for (int step = 0; step < kDepth / 16; ++step) {
#pragma unroll
      for (int band = 0; band < kBands; ++band) {
        multiply_add(sums[band], describe(stage.a() + band_top(band) * kRowBytes) + 2 * step,
                     describe(stage.b()) + 2 * step, step > 0 || slice > job.first_slice);
      }
    }
    commit_products();
    wait_for_products<1>();
    if (slice > job.first_slice) release(last);
    last = stage;
    stage.advance();
  }
  wait_for_products<0>();
  release(last);
#pragma unroll
  for (int i = 0; i < kBands * TILE_N / 2; ++i) pin(sums[i % kBands][i / kBands]);
}

// A tensor map needs rows of whole 16 bytes. For any other n, the warp itself copies its box out.
__device__ inline void copy_box(const Operands& o, int top, int left, unsigned box) {
  __syncwarp();
  for (int column = threadIdx.x % 32; column < min(kBoxColumns, o.n - left); column += 32) {
#pragma unroll 8
    for (int row = 0; row < 16; ++row) {
      unsigned short bits;
      asm volatile("ld.shared.u16 %0, [%1];"
                   : "=h"(bits)
                   : "r"(box + swizzled<2 * kBoxColumns>(row, column / 8) + column % 8 * 2)
                   : "memory");
      if (top + row < o.m)
        o.c[size_t(top + row) * o.n + left + column] = __ushort_as_bfloat16(bits);
    }
  }
}

// Through shared memory, since a thread's own sums are only four bytes of any row. The copy engine
// drops what lies outside c.
__device__ inline void store_results(const Sums& sums, const Job& job, const Operands& o,
                                     const TensorMap& c_map, int& boxes) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int band = 0; band < kBands; ++band) {
#pragma unroll
    for (int left = 0; left < TILE_N; left += kBoxColumns) {
      const unsigned box =
          shared_start() + STAGES * kStageBytes + (threadIdx.x / 32 * 2 + boxes++ % 2) * kBoxBytes;
      wait_for_stores<1>();
#pragma unroll
      for (int column = 0; column < kBoxColumns; column += 16) {
        const float* s = &sums[band][(left + column) / 2];
        store_fragment(box + swizzled<2 * kBoxColumns>(lane % 16, column / 8 + lane / 16),
                       {pack(s[0], s[1]), pack(s[2], s[3]), pack(s[4], s[5]), pack(s[6], s[7])});
      }
      if (o.n % 8 == 0) {
        store_box(c_map, job.top + warp_top(band), job.left + left, box);
      } else {
        copy_box(o, job.top + warp_top(band), job.left + left, box);
      }
    }
  }
}

__device__ inline void store_partial(const Sums& sums, const Job& job, const Operands& o,
                                     float* partial) {
#pragma unroll
  for (int half = 0; half < 2 * kBands; ++half) {
    const int row = job.top + warp_top(half / 2) + half % 2 * 8 + threadIdx.x % 32 / 4;
    const int left = job.left + threadIdx.x % 4 * 2;
    float* to = partial + (size_t(job.split) * o.m + row) * o.n + left;
#pragma unroll
    for (int column = 0; column < TILE_N; column += 8) {
      const float* s = &sums[half / 2][column / 2 + half % 2 * 2];
      if (row < o.m && left + column < o.n) *reinterpret_cast<float2*>(to + column) = {s[0], s[1]};
    }
  }
}

__device__ inline void by_warpgroups(const Jobs& jobs, const TensorMap& a_map,
                                     const TensorMap& b_map, const TensorMap& c_map,
                                     float* partial) {
  const bool loads = threadIdx.x == (SPECIALISED ? 32 * kWarps : 0);
  if (loads) {
    prefetch(a_map);
    prefetch(b_map);
    if (jobs.o.n % 8 == 0) prefetch(c_map);
    for (Stage stage; stage.parity == 0; stage.advance()) {
      stage.full().init(1);
      stage.empty().init(kWarps * CLUSTER);
    }
  }
  sync_cluster();
  follow_earlier_launch();

  Loader loader{jobs, a_map, b_map};
  if (loads) {
    // A thread that also multiplies fills the stages here, and refills each as it is released.
    for (int loaded = 0; SPECIALISED || loaded < STAGES; ++loaded) {
      if (!loader.load_next()) break;
    }
  }
  __syncwarp();
  if (threadIdx.x < 32 * kWarps) {
    // A stage is free once every warp of the cluster has read it.
    const auto release = [&](Stage done) {
      if (threadIdx.x % 32 < CLUSTER) arrive_in_block(done.empty(), threadIdx.x % 32);
      if (!SPECIALISED) {
        __syncwarp();
        if (loads) loader.load_next();
      }
      __syncwarp();
    };
    Stage stage;
    Sums sums;
    for (int turn = 0, boxes = 0; jobs.has(turn); ++turn) {
      const Job job = jobs[turn];
      sum_slices(sums, job, stage, release);
      if (jobs.splits == 1) {
        store_results(sums, job, jobs.o, c_map, boxes);
      } else {
        store_partial(sums, job, jobs.o, partial);
      }
    }
    wait_for_stores<0>();
  }
  if (CLUSTER > 1) sync_cluster();  // the others may still arrive at this block's barriers
}
