// The images, and the ways of reading them that STAGING chooses between.
#pragma once

#include "../common.cuh"

enum class Staging { global, readonly, texture, shared };

constexpr Staging kStaging = Staging::STAGING;
constexpr int kThreads = BLOCK_X * BLOCK_Y * SPLIT;
constexpr int kUnroll = UNROLL;
constexpr int kRadius = 3;
constexpr int kWindow = 2 * kRadius + 1;

// A quad is four neighbouring pixels in one word, the leftmost in the low byte.
constexpr u32 kEachByte = 0x01010101;

struct Image {
  const u8* pixels;
  cudaTextureObject_t texture;
  int width, height;
  u32 leftover = 0;  // the pixels after the last whole word

  __device__ int at(int x, int y) const {
    if constexpr (kStaging == Staging::texture) {
      return tex2D<u8>(texture, x, y);
    } else {
      return load<kStaging == Staging::readonly>(pixels + y * width + x);
    }
  }

  __device__ u32 whole_words() const { return u32(width * height) / 4; }

  __device__ u32 load_word(u32 index) const {
    return load<kStaging == Staging::readonly>(reinterpret_cast<const u32*>(pixels) + index);
  }

  // Fills `leftover`, so that no load of a word has to reach past the image's end.
  __device__ void read_leftover() {
#pragma unroll 1
    for (u32 i = 4 * whole_words(); i < u32(width * height); ++i) {
      leftover |= u32(pixels[i]) << (8 * (i % 4));
    }
  }

  // An aligned word of the whole image. One that lies outside it holds junk.
  __device__ u32 word(u32 index) const {
    return index < whole_words() ? load_word(index) : leftover;
  }

  // The quad at column x, whatever its alignment. Pixels outside the image hold junk.
  __device__ u32 quad(int x, int y) const {
    const int start = y * width + x;
    return __funnelshift_r(word(start >> 2), word((start >> 2) + 1), 8 * u32(start));
  }

  // The quads of N rows, with all their loads in flight at once.
  template <int N>
  __device__ void read_column(int x, int top, u32 (&quads)[N]) const {
    if ((width | x) % 4 == 0) {
#pragma unroll
      for (int j = 0; j < N; ++j) {
        const u32 index = ((top * width + x) >> 2) + j * (width >> 2);
        quads[j] = load_word(min(index, whole_words() - 1));
      }
    } else {
#pragma unroll
      for (int j = 0; j < N; ++j) quads[j] = quad(x, top + j);
    }
  }

  // Takes a quad that was read at min(x, width - 1), and repeats the row's last pixel beyond it.
  __device__ u32 extend_edge(u32 quad, int x) const {
    const int last = clamp_to(width - 1 - x, 0, 3);
    return __byte_perm(quad, 0, u32(0x3210221011100000ull >> (16 * last)));
  }

  __device__ u32 clamped_quad(int x, int y) const {
    return extend_edge(quad(min(x, width - 1), y), x);
  }
};

struct Task {
  Image left, right;
  u32* out;
  int width, height, repeat, shift;

  __device__ bool has_window(int x, int y) const {
    return x >= kRadius && x < width - kRadius && y >= kRadius && y < height - kRadius;
  }

  // Calls `take(differences)` with the absolute differences of N rows of the quad at x, for `count`
  // values of r from `first` on. Junk reaches only the results that are replaced by 0.
  template <int N, class Take>
  __device__ void for_each_difference(int x, int top, int first, int count, Take take) const {
    u32 from_left[N], quads[N];
    left.read_column(x, top, from_left);
#pragma unroll 1
    for (int r = first; r < first + count; ++r) {
      const int from = x + r * shift;
      right.read_column(min(from, width - 1), top, quads);
#pragma unroll
      for (int j = 0; j < N; ++j)
        quads[j] = __vabsdiffu4(from_left[j], right.extend_edge(quads[j], from));
      take(quads);
    }
  }

  // Whether `rows` quads from (x, top) down are aligned in `out`, and all clear of the edges.
  __device__ bool is_inner_box(int x, int top, int rows) const {
    return width % 4 == 0 && has_window(x, top) && has_window(x + 3, top + rows - 1);
  }

  __device__ void store_inner(int x, int y, uint4 sums) const {
    *reinterpret_cast<uint4*>(out + (y * width + x)) = sums;
  }

  // Stores the results of any quad that starts at a column of the image.
  __device__ void store(int x, int y, uint4 sums) const {
    if (y >= height) return;
    u32* to = out + (y * width + x);
    to[0] = has_window(x, y) ? sums.x : 0;
    if (x + 1 < width) to[1] = has_window(x + 1, y) ? sums.y : 0;
    if (x + 2 < width) to[2] = has_window(x + 2, y) ? sums.z : 0;
    if (x + 3 < width) to[3] = has_window(x + 3, y) ? sums.w : 0;
  }
};

// A row of a block has a quad for each thread. The first and the last are there for their
// neighbours.
__device__ inline int quad_column() {
  return 4 * (int(blockIdx.x * (BLOCK_X - 2) + threadIdx.x) - 1);
}
__device__ inline bool is_halo_lane() { return threadIdx.x == 0 || threadIdx.x == BLOCK_X - 1; }
__device__ inline u32 from_lane_before(u32 value) { return __shfl_up_sync(kAllLanes, value, 1); }
__device__ inline u32 from_lane_after(u32 value) { return __shfl_down_sync(kAllLanes, value, 1); }

__device__ inline uint4 operator+(uint4 a, uint4 b) {
  return make_uint4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

__device__ inline uint4 operator-(uint4 a, uint4 b) {
  return make_uint4(a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w);
}
