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

// The mask of a quad's first `count` pixels, for any count.
__device__ inline u32 first_bytes(int count) {
  return count >= 4 ? ~0u : (1u << (8 * max(count, 0))) - 1;
}

struct Image {
  const u8* pixels;
  cudaTextureObject_t texture;
  int width, height;

  __device__ int at(int x, int y) const {
    if constexpr (kStaging == Staging::texture) {
      return tex2D<u8>(texture, x, y);
    } else {
      return load<kStaging == Staging::readonly>(pixels + y * width + x);
    }
  }

  // An aligned word of the whole image. One that starts past the end gives the last one.
  __device__ u32 word(int index) const {
    const u32 last = (width * height - 1) / 4;
    return load<kStaging == Staging::readonly>(reinterpret_cast<const u32*>(pixels) +
                                               min(u32(index), last));
  }

  // N quads from column x on, whatever their alignment. Columns outside the row hold junk.
  template <int N>
  __device__ void read_quads(int x, int y, u32 (&quads)[N]) const {
    const int start = y * width + x;
    u32 low = word(start >> 2);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const u32 high = word((start >> 2) + i + 1);
      quads[i] = __funnelshift_r(low, high, 8 * u32(start));
      low = high;
    }
  }

  __device__ u32 quad(int x, int y) const {
    u32 one[1];
    read_quads(x, y, one);
    return one[0];
  }

  // The quad that was read at x, with the row's last pixel in place of all that lie beyond it.
  __device__ u32 clamp_quad(u32 quad, int x, int y) const {
    const u32 inside = first_bytes(width - x);
    return (quad & inside) | (at(width - 1, y) * kEachByte & ~inside);
  }
};

struct Task {
  Image left, right;
  u32* out;
  int width, height, repeat, shift;

  __device__ bool has_window(int x, int y) const {
    return x >= kRadius && x < width - kRadius && y >= kRadius && y < height - kRadius;
  }

  // Stores a quad's four results, where x is a multiple of 4.
  __device__ void store(int x, int y, uint4 sums) const {
    u32* to = out + (y * width + x);
    if (width % 4 == 0 && has_window(x, y) && has_window(x + 3, y)) {
      *reinterpret_cast<uint4*>(to) = sums;
      return;
    }
    to[0] = has_window(x, y) ? sums.x : 0;
    if (x + 1 < width) to[1] = has_window(x + 1, y) ? sums.y : 0;
    if (x + 2 < width) to[2] = has_window(x + 2, y) ? sums.z : 0;
    if (x + 3 < width) to[3] = has_window(x + 3, y) ? sums.w : 0;
  }
};

__device__ inline uint4 operator+(uint4 a, uint4 b) {
  return make_uint4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
}

__device__ inline uint4 operator-(uint4 a, uint4 b) {
  return make_uint4(a.x - b.x, a.y - b.y, a.z - b.z, a.w - b.w);
}
