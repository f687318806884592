// The forms that come to mind first. Each redoes all 49 differences for every r.
#pragma once

#include "task.cuh"

// `left(i, j)` and `right(r, i, j)` give the pixels at offset (i, j) from the window's centre.
template <class Left, class Right>
__device__ inline u32 window_distance(int repeat, Left left, Right right) {
  u32 sum = 0;
#pragma unroll kUnroll
  for (int r = 0; r < repeat; ++r) {
#pragma unroll
    for (int j = -kRadius; j <= kRadius; ++j) {
#pragma unroll
      for (int i = -kRadius; i <= kRadius; ++i) sum = __sad(right(r, i, j), left(i, j), sum);
    }
  }
  return sum;
}

__device__ inline u32 direct_distance(const Task& t, int x, int y) {
  if (!t.has_window(x, y)) return 0;
  return window_distance(
      t.repeat, [&](int i, int j) { return t.left.at(x + i, y + j); },
      [&](int r, int i, int j) {
        return t.right.at(min(x + i + r * t.shift, t.width - 1), y + j);
      });
}

// A thread for each pixel, reading from global memory or a texture.
__device__ inline void pixel_direct(const Task& t) {
  const int x = grid_x(), y = grid_y();
  if (x < t.width && y < t.height) t.out[y * t.width + x] = direct_distance(t, x, y);
}

// The block's pixels and their halo, with kExtra more columns to the right.
template <int kExtra>
struct Tile {
  static constexpr int kColumns = BLOCK_X + 2 * kRadius + kExtra;
  static constexpr int kRows = BLOCK_Y + 2 * kRadius;
  u8 pixels[kRows][kColumns + PAD];

  __device__ void stage(const Image& image, int displacement) {
    const int x0 = blockIdx.x * BLOCK_X - kRadius + displacement;
    const int y0 = blockIdx.y * BLOCK_Y - kRadius;
#pragma unroll 2
    for (int k = threadIdx.y * BLOCK_X + threadIdx.x; k < kRows * kColumns; k += kThreads) {
      const int row = k / kColumns, column = k % kColumns;
      pixels[row][column] = image.at(clamp_to(x0 + column, 0, image.width - 1),
                                     clamp_to(y0 + row, 0, image.height - 1));
    }
  }

  __device__ int near(int i, int j) const {
    return pixels[int(threadIdx.y) + kRadius + j][int(threadIdx.x) + kRadius + i];
  }
};

// A thread for each pixel, reading from shared tiles. The right tile serves as many r as it
// reaches.
__device__ inline void pixel_from_tile(const Task& t) {
  constexpr int kReach = 32;
  __shared__ Tile<0> left;
  __shared__ Tile<kReach> right;
  const int per_tile = t.shift == 0 ? t.repeat : kReach / t.shift + 1;

  left.stage(t.left, 0);
  u32 sum = 0;
  for (int first = 0; first < t.repeat; first += per_tile) {
    right.stage(t.right, first * t.shift);
    __syncthreads();
    sum += window_distance(
        min(per_tile, t.repeat - first), [&](int i, int j) { return left.near(i, j); },
        [&](int r, int i, int j) { return right.near(i + r * t.shift, j); });
    __syncthreads();
  }
  const int x = grid_x(), y = grid_y();
  if (x < t.width && y < t.height) t.out[y * t.width + x] = t.has_window(x, y) ? sum : 0;
}

// The rows of one block, where the grid divides the image into horizontal bands.
struct Band {
  int begin, end;

  __device__ explicit Band(int height) {
    const int rows = (height + gridDim.y - 1) / gridDim.y;
    begin = blockIdx.y * rows;
    end = min(begin + rows, height);
  }
};

// A few blocks walk down their bands. It is here to tell the cost of that from the cost of staging.
__device__ inline void rolling_direct(const Task& t) {
  const Band band(t.height);
  for (int y = band.begin; y < band.end; ++y) {
    for (int x = threadIdx.x; x < t.width; x += BLOCK_X) {
      t.out[y * t.width + x] = direct_distance(t, x, y);
    }
  }
}

// The same walk, with the last seven lines of both images in a ring in shared memory.
__device__ inline void rolling_from_lines(const Task& t) {
  extern __shared__ u8 lines[];
  const auto left = [&](int y) { return lines + (y + kWindow) % kWindow * t.width; };
  const auto right = [&](int y) { return left(y) + kWindow * t.width; };

  const Band band(t.height);
  for (int y = band.begin - 2 * kRadius; y < band.end; ++y) {
    const int newest = clamp_to(y + kRadius, 0, t.height - 1);
#pragma unroll 1
    for (int x = threadIdx.x; x < t.width; x += BLOCK_X) {
      left(y + kRadius)[x] = t.left.at(x, newest);
      right(y + kRadius)[x] = t.right.at(x, newest);
    }
    if (y < band.begin) continue;
    __syncthreads();
    for (int x = threadIdx.x; x < t.width; x += BLOCK_X) {
      const auto from_left = [&](int i, int j) { return left(y + j)[x + i]; };
      const auto from_right = [&](int r, int i, int j) {
        return right(y + j)[min(x + i + r * t.shift, t.width - 1)];
      };
      t.out[y * t.width + x] =
          t.has_window(x, y) ? window_distance(t.repeat, from_left, from_right) : 0;
    }
    __syncthreads();
  }
}
