// The size and centroid of each region of a labelled image. A label is -1 for background, or else
// the raster index of its region's first pixel. The result is `count`, and in ascending label order
// a row of `table` for each region: label, pixels, sum of x, sum of y. A count above `capacity`
// says that the table is too small, and its rows are then of no use.
//
// The pipeline: clear `slots`; number_regions, unless NUMBERING is `hash`; accumulate; write_table.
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

  // Needs a width that is a multiple of 4. A label is read once, so it need not stay in the cache.
  __device__ int4 aligned_four(int x, int y) const {
    if (x0 + x >= width || y0 + y >= height) {
      return make_int4(kBackground, kBackground, kBackground, kBackground);
    }
    return __ldcs(reinterpret_cast<const int4*>(labels + ((y0 + y) * width + x0 + x)));
  }
};

__device__ inline u32 warp_sum(u32 value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_add_sync(kAllLanes, value);
#else
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
#endif
}

// Merges the parts of a warp that have the same label, and lets one lane add each.
template <class Sink>
__device__ inline void add_by_warp(const Sink& sink, Part part) {
  u32 waiting = __ballot_sync(kAllLanes, part.label != kBackground);
  Part merged{kBackground};
  while (waiting != 0) {
    const int leader = __ffs(waiting) - 1;
    const bool same = part.label == __shfl_sync(kAllLanes, part.label, leader);
    const Part sum{part.label, warp_sum(same ? part.pixels : 0), warp_sum(same ? part.sum_x : 0),
                   warp_sum(same ? part.sum_y : 0)};
    if (thread_in_block() % 32 == leader) merged = sum;
    waiting &= ~__ballot_sync(kAllLanes, same);
  }
  if (merged.label != kBackground) sink.add(merged);
}

// Adds four pixels of a row to the thread's run. Only another region's label ends the run.
template <class Sink>
__device__ inline void extend_run(const Sink& sink, Part& run, int4 four, u32 x, u32 y) {
  if (four.x == run.label && four.y == run.label && four.z == run.label && four.w == run.label) {
    run = {run.label, run.pixels + 4, run.sum_x + 4 * x + 6, run.sum_y + 4 * y};
    return;
  }
  if ((four.x & four.y & four.z & four.w) == kBackground) return;
#pragma unroll 1
  for (int i = 0; i < 4; ++i) {
    const int label = four.x;
    four = make_int4(four.y, four.z, four.w, kBackground);
    if (label == kBackground) continue;
    if (label != run.label) {
      if (run.label != kBackground) sink.add(run);
      run = {label};
    }
    run = {label, run.pixels + 1, run.sum_x + x + i, run.sum_y + y};
  }
}

// A thread goes down four columns with UNROLL loads in flight, and keeps its sums in registers.
template <class Sink>
__device__ inline void add_runs(const Sink& sink, const Tile& tile) {
  const int x = 4 * threadIdx.x, top = ROWS * threadIdx.y;
  Part run{kBackground};
#pragma unroll 1
  for (int y = top; y < top + ROWS; y += UNROLL) {
    int4 rows[UNROLL];
    if (tile.width % 4 == 0) {
#pragma unroll
      for (int j = 0; j < UNROLL; ++j) rows[j] = tile.aligned_four(x, y + j);
    } else {
#pragma unroll
      for (int j = 0; j < UNROLL; ++j) {
        rows[j] = make_int4(tile.at(x, y + j), tile.at(x + 1, y + j), tile.at(x + 2, y + j),
                            tile.at(x + 3, y + j));
      }
    }
#pragma unroll
    for (int j = 0; j < UNROLL; ++j) extend_run(sink, run, rows[j], x, y + j);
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
}
