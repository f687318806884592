// The size and centroid of each region of a labelled image. A label is -1 for background, or else
// the raster index of its region's first pixel. The result is `count`, and in ascending label order
// a row of `table` for each region: label, pixels, sum of x, sum of y. A count above `capacity`
// says that the table is too small, and its rows are then of no use.
//
// The pipeline: clear `slots`; number_regions, unless NUMBERING is `hash`; accumulate; write the
// table. With OVERLAP, each of them starts while the one before it runs.
//
//   FORM    one set of atomics for     STAGING: where they go
//   pixel   each pixel                 global: the region's slot
//   warp    each label in a warp       shared: the block's bins, and from there to the slot
//   runs    each label in a warp's 128 x ROWS pixels
#include "region_centroid/bins.cuh"
#include "region_centroid/table.cuh"

enum class Form { pixel, warp, runs };

constexpr Form kForm = Form::FORM;
constexpr int kTileWidth = BLOCK_X * (kForm == Form::runs ? 4 : 1);
constexpr int kTileHeight = BLOCK_Y * (kForm == Form::runs ? ROWS : 1);

// The labels, with coordinates that count from the block's corner.
struct Tile {
  const int* labels;
  int width, height, x0, y0;

  __device__ int at(int x, int y) const {
    return x0 + x < width && y0 + y < height ? labels[(y0 + y) * width + x0 + x] : kBackground;
  }

  // Four columns of some rows. A label is read once, so it need not stay in the cache.
  template <int kRows>
  __device__ void read_columns(int x, int y, int (&rows)[kRows][4]) const {
    if (width % 4 == 0 && x0 + x < width && y0 + y + kRows <= height) {
#pragma unroll
      for (int j = 0; j < kRows; ++j) {
        const int4 four =
            __ldcs(reinterpret_cast<const int4*>(labels + ((y0 + y + j) * width + x0 + x)));
        rows[j][0] = four.x, rows[j][1] = four.y, rows[j][2] = four.z, rows[j][3] = four.w;
      }
    } else {
#pragma unroll
      for (int k = 0; k < 4 * kRows; ++k) rows[k / 4][k % 4] = at(x + k % 4, y + k / 4);
    }
  }
};

// Merges the parts of a warp that have the same label, and lets one lane add each.
template <class Sink>
__device__ inline void add_by_warp(const Sink& sink, Part part) {
  u32 waiting = __ballot_sync(kAllLanes, part.label != kBackground);
  Part merged{kBackground};
  while (waiting != 0) {
    const int leader = __ffs(waiting) - 1;
    const bool same = part.label == __shfl_sync(kAllLanes, part.label, leader);
    const Part sum{part.label, sum_over_lanes<32>(same ? part.pixels : 0),
                   sum_over_lanes<32>(same ? part.sum_x : 0),
                   sum_over_lanes<32>(same ? part.sum_y : 0)};
    if (thread_in_block() % 32 == leader) merged = sum;
    waiting &= ~__ballot_sync(kAllLanes, same);
  }
  if (merged.label != kBackground) sink.add(merged);
}

using Labels = int[UNROLL][4];

// It is the background only where there is no other, since that is the largest when unsigned.
__device__ inline int least_label(const Labels& labels) {
  u32 least = labels[0][0];
#pragma unroll
  for (int k = 1; k < 4 * UNROLL; ++k) least = min(least, u32(labels[k / 4][k % 4]));
  return least;
}

// Sums the pixels that have `label`, and makes them background.
__device__ inline Part take_label(Labels& labels, int label, u32 x, u32 y) {
  u32 packed = 0;  // the count, the sum of columns and the sum of rows, 10 bits apart
#pragma unroll
  for (int k = 0; k < 4 * UNROLL; ++k) {
    if (labels[k / 4][k % 4] != label) continue;
    packed += 1 + (k % 4 << 10) + (k / 4 << 20);
    labels[k / 4][k % 4] = kBackground;
  }
  const u32 pixels = packed % 1024;
  return {label, pixels, pixels * x + packed / 1024 % 1024, pixels * y + (packed >> 20)};
}

// A thread goes down four columns with UNROLL loads in flight, and keeps its sums in registers.
// Only another region's label ends its run. It takes a label at a time and not a pixel, so
// lanes at a region's edge keep in step with those inside it.
template <class Sink>
__device__ inline void add_runs(const Sink& sink, const Tile& tile) {
  const int x = 4 * threadIdx.x, top = ROWS * threadIdx.y;
  Part run{kBackground};
#pragma unroll 1
  for (int y = top; y < top + ROWS; y += UNROLL) {
    Labels labels;
    tile.read_columns(x, y, labels);
    for (int label; (label = least_label(labels)) != kBackground;) {
      if (label != run.label) {
        if (run.label != kBackground) sink.add(run);
        run = {label};
      }
      run += take_label(labels, label, x, y);
    }
  }
  add_by_warp(sink, run);
}

template <class Sink>
__device__ inline void add_tile(const Sink& sink, const Tile& tile) {
  if constexpr (kForm == Form::runs) {
    add_runs(sink, tile);
  } else {
    const Part pixel{tile.at(threadIdx.x, threadIdx.y), 1, threadIdx.x, threadIdx.y};
    if constexpr (kForm == Form::warp) {
      add_by_warp(sink, pixel);
    } else if (pixel.label != kBackground) {
      sink.add(pixel);
    }
  }
}

__global__ void __launch_bounds__(kThreads)
    accumulate(const int* labels, u64* slots, u32* numbers, int width, int height, int capacity) {
#if OVERLAP
  let_next_launch_start();
#endif
  const Tile tile{labels, width, height, int(blockIdx.x) * kTileWidth,
                  int(blockIdx.y) * kTileHeight};
  const GlobalSink global{Slots(slots, capacity), numbers, tile.x0, tile.y0};
  if constexpr (Staging::STAGING == Staging::shared) {
    __shared__ Bins bins;
    bins.clear();
    __syncthreads();
    add_tile(SharedSink{bins, global}, tile);
    __syncthreads();
    bins.flush(global);
  } else {
    add_tile(global, tile);
  }
#if OVERLAP
  // This launch must not end before the one that clears, since the next waits only for this.
  if (blockIdx.x == 0 && blockIdx.y == 0) wait_for_earlier_launch();
#endif
}
