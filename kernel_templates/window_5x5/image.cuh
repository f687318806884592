// The image, and the ways of reading it that STAGING chooses between.
#pragma once

#include "../common.cuh"

enum class Staging { texture, texture2d, global, readonly, private_rows, shared, tensor_map };

constexpr Staging kStaging = Staging::STAGING;
constexpr int kThreads = BLOCK_X * BLOCK_Y;
constexpr int kHalo = 4;

__constant__ u32 weights[5][5];

struct Image {
  const u16* pixels;
  cudaTextureObject_t texture_1d, texture_2d;
  int width, height;

  __device__ u32 at(int x, int y) const {
    const int index = min(y, height - 1) * width + min(x, width - 1);
    if constexpr (kStaging == Staging::texture2d) {
      return tex2D<u16>(texture_2d, x, y);  // the hardware clamps
    } else if constexpr (kStaging == Staging::texture || kStaging == Staging::private_rows) {
      return tex1Dfetch<u16>(texture_1d, index);
    } else {
      return load<kStaging == Staging::readonly>(pixels + index);
    }
  }
};

__device__ inline int thread_in_block() { return threadIdx.y * BLOCK_X + threadIdx.x; }
