// A tile that the copy engine brings into shared memory, at one thread's request.
#pragma once

#include "../overlap.cuh"
#include "../tensor_map.cuh"
#include "direct.cuh"
#include "sliding.cuh"

// Its rows are whole 16-byte vectors, so the halo has 8 columns. What lies outside the image is 0,
// and readers do their own clamping.
template <int kRows, int kColumns>
struct alignas(128) Box {
  u16 pixels[kRows][kColumns + 8];
};

// Loads `kCount` boxes that lie side by side, and waits for them. The whole block calls it.
template <int kCount, int kRows, int kColumns>
__device__ inline const Box<kRows, kColumns>* load_boxes(const TensorMap& map, int left, int top) {
  __shared__ Box<kRows, kColumns> boxes[kCount];
  __shared__ u64 state;
  const Barrier filled{u32(__cvta_generic_to_shared(&state))};
  let_next_launch_start();
  wait_for_earlier_launch();
  if (thread_in_block() == 0) {
    filled.init(1);
    filled.arrive_and_expect(kCount * sizeof boxes->pixels);
#pragma unroll
    for (int k = 0; k < kCount; ++k)
      load_box<1>(__cvta_generic_to_shared(boxes + k), map, top, left + k * kColumns, filled);
  }
  __syncthreads();
  filled.wait(0);
  return boxes;
}

// The same tile, with no thread spent on copying it.
__device__ inline void direct_from_box(const Image& image, u16* out, const TensorMap& map) {
  const int left = blockIdx.x * BLOCK_X, top = blockIdx.y * BLOCK_Y;
  const auto& box = load_boxes<1, BLOCK_Y + kHalo, BLOCK_X>(map, left, top)->pixels;
  filter_pixel(image, out, [&](int i, int j) {
    return box[min(grid_y() + j, image.height - 1) - top]
              [min(grid_x() + i, image.width - 1) - left];
  });
}

// A box is at most 256 wide, so each 16 threads of a row have one of their own.
__device__ inline void sliding_from_boxes(const Image& image, u16* out, const TensorMap& map) {
  const int left = 8 * BLOCK_X * blockIdx.x, top = ROWS * BLOCK_Y * blockIdx.y;
  const auto* boxes = load_boxes<BLOCK_X / 16, ROWS * BLOCK_Y + kHalo, 128>(map, left, top);
  const auto& box = boxes[threadIdx.x / 16].pixels;
  slide(image, out, [&](int j, int count, Row* rows) {
#pragma unroll
    for (int k = 0; k < count; ++k) {
      const int row = min(ROWS * int(threadIdx.y) + j + k, image.height - 1 - top);
      rows[k] = read_aligned_row(&box[row][threadIdx.x % 16 * 8], 8 * grid_x() + 8 == image.width);
    }
  });
}
