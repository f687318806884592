// One thread asks the copy engine for tiles, and the tensor cores read those straight from shared
// memory, so the other threads only hold the sums. Blocks stay resident and take tile after tile,
// which lets the next tile's loads run under this one's stores.
//
//   SPECIALISED   the loading thread has a warp of its own, and never holds up a product
//   CLUSTER       blocks one above the other each load a part of what lies across, for all of them
//   splits        k is cut into parts for several blocks, where there are too few tiles
#pragma once

#include "results.cuh"

constexpr int kWarps = 4 * WARPGROUPS;  // that multiply

// After the boxes of results, shared memory has 1,024 bytes for the barriers, and then the stages.
struct Stage {
  unsigned barriers;
  int count, down_bytes, bytes;
  int index = 0, parity = 0;

  __device__ unsigned down() const { return barriers + 1024 + index * bytes; }
  __device__ unsigned across() const { return down() + down_bytes; }
  __device__ Barrier full() const { return {barriers + 16 * index}; }
  __device__ Barrier empty() const { return {full().address + 8}; }
  __device__ void advance() {
    if (++index == count) index = 0, parity ^= 1;
  }
};

// Goes through this block's slices, as far ahead of the products as there are free stages.
struct Loader {
  const Jobs& jobs;
  const TensorMap &down_map, &across_map;
  Stage stage;
  Job job;
  int turn = 0;

  __device__ bool load_next() {
    if (job.first_slice == job.end_slice) {
      if (!jobs.has(turn + 1)) return false;
      job = jobs[++turn];
    }
    const int start = job.first_slice++ * kDepth,
              own_rows = blockIdx.x % CLUSTER * (jobs.width / CLUSTER);
    stage.empty().wait(stage.parity ^ 1);  // which a new barrier lets pass
    stage.full().arrive_and_expect(stage.bytes);
    load_box<1>(stage.down(), down_map, job.top, start, stage.full());
    load_box<CLUSTER>(stage.across() + own_rows * kRowBytes, across_map, job.left + own_rows, start,
                      stage.full());
    stage.advance();
    return true;
  }
};

// One slice's products are always queued behind the last one's, so the tensor cores never drain.
// The width is part of the instruction, so each has a loop of its own.
template <int Width, class Release>
__device__ inline Barrier sum_slices(Sums& sums, int width, const Job& job, Stage& stage,
                                     Release release) {
  if constexpr (Width > 16) {
    if (width < Width) return sum_slices<Width - 16>(sums, width, job, stage, release);
  }
  Barrier last{};
#pragma unroll 1
  for (int slice = job.first_slice; slice < job.end_slice; ++slice) {
    const unsigned down = describe(stage.down() + band_top(0) * kRowBytes),
                   across = describe(stage.across());
    stage.full().wait(stage.parity);
    begin_products();
#pragma unroll
    for (int step = 0; step < kDepth / 16; ++step) {
#pragma unroll
      for (int band = 0; band < kBands; ++band) {
        multiply_add<Width>(sums[band], down + (64 * band * kRowBytes + 32 * step) / 16,
                            across + 32 * step / 16, step > 0 || slice > job.first_slice);
      }
    }
    commit_products();
    wait_for_products<1>();
    if (slice > job.first_slice) release(last);
    last = stage.empty();
    stage.advance();
  }
  wait_for_products<0>();
  return last;
}

__device__ inline void by_warpgroups(const Jobs& jobs, int stages, const TensorMap& a_map,
                                     const TensorMap& b_map, const TensorMap& c_map,
                                     float* partial) {
  Stage stage{unsigned(in_register(shared_start() + kAllBoxBytes)), stages,
              jobs.height() * kRowBytes, (jobs.height() + jobs.width) * kRowBytes};
  const bool loads = threadIdx.x == (SPECIALISED ? 32 * kWarps : 0);
  if (loads) {
    prefetch(a_map);
    prefetch(b_map);
    if (jobs.o.n % 8 == 0) prefetch(c_map);
  }
  if (threadIdx.x < stages) {
    Stage own = stage;
    own.index = threadIdx.x;
    own.full().init(1);
    own.empty().init(kWarps * CLUSTER);
  }
  // The first job's divisions take long, and need not wait for the earlier launch.
  Job job = jobs[0];
  job = {in_register(job.top), in_register(job.left), job.split, in_register(job.first_slice),
         in_register(job.end_slice)};
  Loader loader{jobs, jobs.transposed ? b_map : a_map, jobs.transposed ? a_map : b_map, stage, job};
  sync_cluster();
  follow_earlier_launch();

  if (loads) {
    // A thread that also multiplies fills the stages here, and refills each as it is released.
    for (int loaded = 0; SPECIALISED || loaded < stages; ++loaded) {
      if (!loader.load_next()) break;
    }
  }
  __syncwarp();
  if (threadIdx.x < 32 * kWarps) {
    // A stage is free once every warp of the cluster has read it.
    const auto release = [&](Barrier empty) {
      if (threadIdx.x % 32 < CLUSTER) arrive_in_block(empty, threadIdx.x % 32);
      if (!SPECIALISED) {
        __syncwarp();
        if (loads) loader.load_next();
      }
      __syncwarp();
    };
    Sums sums;
    for (int turn = 0, boxes = 0; jobs.has(turn); ++turn) {
      if (turn > 0) job = jobs[turn];
      release(sum_slices<TILE_N>(sums, jobs.width, job, stage, release));
#pragma unroll
      for (int i = 0; i < kBands * TILE_N / 2; ++i) pin(sums[i % kBands][i / kBands]);
      if (jobs.splits == 1) {
        store_results(sums, jobs, job, c_map, boxes);
      } else {
        store_partial(sums, jobs, job, partial);
      }
    }
    wait_for_stores<0>();
  }
  if (CLUSTER > 1) sync_cluster();  // the others may still arrive at this block's barriers
}
