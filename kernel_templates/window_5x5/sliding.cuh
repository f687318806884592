// A thread slides a window of registers down a strip of 8 columns, UNROLL rows at a time. It reads
// each row once, 16 bytes at a time, and leaves the pixels packed in pairs.
#pragma once

#include "image.cuh"

enum class Product { imad, dp2a };

// The 12 pixels of a row that 8 results need.
struct Row {
  u32 pairs[6];

  __device__ u32 at(int i) const { return i % 2 ? pairs[i / 2] >> 16 : pairs[i / 2] & 0xffff; }
};

// 25 multiplications for a pixel. At memory speed, that is more than the integer units can do.
struct PlainWeights {
  __device__ u32 apply(const Row* window, int pixel) const {
    u32 sum = 0;
#pragma unroll
    for (int k = 0; k < 25; ++k) sum += weights[k / 5][k % 5] * window[k / 5].at(pixel + k % 5);
    return sum;
  }

  __device__ bool fit() const { return true; }
};

// 13 for a pixel: __dp2a multiplies a pair of pixels by a pair of bytes. Four columns of a window
// are whole pairs. The fifth is the last for an even pixel and the first for an odd one, and its
// pixels are paired with those below them. Each array has the even pixels' weights first.
struct PairedWeights {
  u32 rows[2][5], column[2], corner[2];
  u32 all_bits = 0;

  __device__ PairedWeights() {
    const auto pack = [](u32 a, u32 b, u32 c, u32 d) {
      return a + (b << 8) + (c << 16) + (d << 24);
    };
#pragma unroll
    for (int odd = 0; odd < 2; ++odd) {
      const int i = odd ? 0 : 4;
      column[odd] = pack(weights[0][i], weights[1][i], weights[2][i], weights[3][i]);
      corner[odd] = weights[4][i] << (8 * odd);
#pragma unroll
      for (int j = 0; j < 5; ++j) {
        const u32* w = weights[j] + odd;
        rows[odd][j] = pack(w[0], w[1], w[2], w[3]);
        all_bits |= w[0] | w[1] | w[2] | w[3];
      }
    }
  }

  __device__ u32 apply(const Row* window, int pixel) const {
    const int odd = pixel % 2, whole = pixel / 2 + odd, single = odd ? whole - 1 : whole + 2;
    const auto with_next_row = [&](int j) {
      return __byte_perm(window[j].pairs[single], window[j + 1].pairs[single],
                         odd ? 0x7632 : 0x5410);
    };
    u32 sum = 0;
#pragma unroll
    for (int j = 0; j < 5; ++j) {
      sum = __dp2a_lo(window[j].pairs[whole], rows[odd][j], sum);
      sum = __dp2a_hi(window[j].pairs[whole + 1], rows[odd][j], sum);
    }
    sum = __dp2a_lo(with_next_row(0), column[odd], sum);
    sum = __dp2a_hi(with_next_row(2), column[odd], sum);
    return __dp2a_lo(window[4].pairs[single], corner[odd], sum);
  }

  __device__ bool fit() const { return all_bits < 256; }
};

// A weight of 256 does not fit a byte. It is then the only one, and the filter just moves the
// image.
__device__ inline void move_strip(const Image& image, u16* out, int x0, int top, int bottom) {
  int k = 0;
#pragma unroll 1
  while (weights[k / 5][k % 5] == 0) ++k;
#pragma unroll 1
  for (int i = 0; i < 8 * (bottom - top); ++i) {
    const int x = x0 + i % 8, y = top + i / 8;
    if (x < image.width) out[y * image.width + x] = image.at(x + k % 5, y + k / 5);
  }
}

// Eight results from the five rows at `window`.
template <class Weights>
__device__ inline uint4 filter_row(const Weights& w, const Row* window) {
  const auto pair = [&](int i) {
    return __byte_perm(w.apply(window, i), w.apply(window, i + 1), 0x6521);  // each >> 8
  };
  return make_uint4(pair(0), pair(2), pair(4), pair(6));
}

__device__ inline void store_row(u16* out, int width, int x, int y, uint4 pairs) {
  u16* to = out + (y * width + x);
  if (kStaging == Staging::tensor_map || width % 8 == 0) {
    *reinterpret_cast<uint4*>(to) = pairs;
  } else {
    const u32 words[4] = {pairs.x, pairs.y, pairs.z, pairs.w};
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (x + i < width) to[i] = words[i / 2] >> (i % 2 * 16);
    }
  }
}

// A box's rows cost no registers before they are used, so its whole strip is unrolled.
constexpr int kTurnsUnrolled = kStaging == Staging::tensor_map ? ROWS : 1;

// Filters this thread's strip. `read(j, count, rows)` fetches `count` of its rows from the jth on.
template <class Read>
__device__ inline void slide(const Image& image, u16* out, Read read) {
  const int x = 8 * grid_x(), top = ROWS * grid_y();
  if (x >= image.width || top >= image.height) return;
  const auto w = [] {
    if constexpr (Product::PRODUCT == Product::dp2a) {
      return PairedWeights{};
    } else {
      return PlainWeights{};
    }
  }();

  Row window[kHalo + UNROLL];
  read(0, kHalo, window);
#pragma unroll kTurnsUnrolled
  for (int j = 0; j < ROWS; j += UNROLL) {
    read(j + kHalo, UNROLL, window + kHalo);
#pragma unroll
    for (int k = 0; k < UNROLL; ++k) {
      const uint4 results = filter_row(w, window + k);
      if (top + j + k < image.height) store_row(out, image.width, x, top + j + k, results);
    }
#pragma unroll
    for (int k = 0; k < kHalo; ++k) window[k] = window[k + UNROLL];
  }
  if (!w.fit()) move_strip(image, out, x, top, min(top + ROWS, image.height));
}

__device__ inline u32 read_pair(const Image& image, int x, int y) {
  return image.at(x, y) | image.at(x + 1, y) << 16;
}

// Needs a width that is a multiple of 8, so that rows are aligned and a strip is never cut short.
__device__ inline Row read_aligned_row(const u16* from, bool at_edge) {
  constexpr bool kReadOnly = kStaging == Staging::readonly;
  const uint4 own = load<kReadOnly>(reinterpret_cast<const uint4*>(from));
  const uint2 next = load<kReadOnly>(reinterpret_cast<const uint2*>(from + (at_edge ? 4 : 8)));
  const u32 last_twice = __byte_perm(next.y, 0, 0x3232);
  return {
      {own.x, own.y, own.z, own.w, at_edge ? last_twice : next.x, at_edge ? last_twice : next.y}};
}

__device__ inline void sliding_from_image(const Image& image, u16* out) {
  const int x = 8 * grid_x(), top = ROWS * grid_y();
  slide(image, out, [&](int j, int count, Row* rows) {
    if (kStaging != Staging::texture2d && image.width % 8 == 0) {
#pragma unroll
      for (int k = 0; k < count; ++k) {
        const int y = min(top + j + k, image.height - 1);
        rows[k] = read_aligned_row(image.pixels + (y * image.width + x), x + 8 == image.width);
      }
    } else {
#pragma unroll
      for (int k = 0; k < 6 * count; ++k) {
        rows[k / 6].pairs[k % 6] = read_pair(image, x + k % 6 * 2, top + j + k / 6);
      }
    }
  });
}

__device__ inline void sliding_from_tile(const Image& image, u16* out) {
  constexpr int kColumns = BLOCK_X + 1, kRows = BLOCK_Y * ROWS + kHalo;
  __shared__ uint4 tile[kRows][kColumns];
#pragma unroll 4
  for (int k = thread_in_block(); k < kRows * kColumns; k += kThreads) {
    const int row = k / kColumns, column = k % kColumns;
    const int x = 8 * (blockIdx.x * BLOCK_X + column);
    const int y = min(int(blockIdx.y) * BLOCK_Y * ROWS + row, image.height - 1);
    tile[row][column] = image.width % 8 == 0 && x < image.width
                            ? *reinterpret_cast<const uint4*>(image.pixels + (y * image.width + x))
                            : make_uint4(read_pair(image, x, y), read_pair(image, x + 2, y),
                                         read_pair(image, x + 4, y), read_pair(image, x + 6, y));
  }
  __syncthreads();
  slide(image, out, [&](int j, int count, Row* rows) {
#pragma unroll
    for (int k = 0; k < count; ++k) {
      const uint4* from = &tile[threadIdx.y * ROWS + j + k][threadIdx.x];
      rows[k] = {{from[0].x, from[0].y, from[0].z, from[0].w, from[1].x, from[1].y}};
    }
  });
}
