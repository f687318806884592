// A ray in fixed point, and the ways of reading the map that STAGING chooses between.
#pragma once

#include "../common.cuh"

enum class Staging { shared, global, readonly, texture, texture2d };

constexpr Staging kStaging = Staging::STAGING;
constexpr int kMapSize = 4096;
constexpr int kSteps = 1024;
constexpr int kFraction = 15;  // bits after the point, in a ray's direction and in z
constexpr u32 kSky = 0;

// x and y have 20 bits after the point, so they wrap round the map by overflowing.
__device__ inline u32 cell_of(u32 coordinate) { return coordinate >> 20; }

struct Ray {
  u32 x, y, dx, dy;
  int z, dz;

  __device__ Ray(int camera_x, int camera_y, int camera_z, short4 direction)
      : x(u32(camera_x) << 20),
        y(u32(camera_y) << 20),
        dx(u32(direction.x) << (20 - kFraction)),
        dy(u32(direction.y) << (20 - kFraction)),
        z(camera_z * (1 << kFraction)),
        dz(direction.z) {}

  __device__ void advance(int steps) {
    x += steps * dx;
    y += steps * dy;
    z += steps * dz;
  }

  __device__ Ray after(int steps) const {
    Ray later = *this;
    later.advance(steps);
    return later;
  }

  __device__ u32 cell_index() const { return cell_of(y) * kMapSize + cell_of(x); }
  __device__ bool hits(u32 cell) const { return z >> kFraction <= int(cell >> 24); }
};

struct Map {
  const u32* cells;
  cudaTextureObject_t texture_1d, texture_2d;

  __device__ u32 under(const Ray& ray) const {
    if constexpr (kStaging == Staging::texture2d) {
      return tex2D<u32>(texture_2d, cell_of(ray.x), cell_of(ray.y));
    } else if constexpr (kStaging == Staging::texture) {
      return tex1Dfetch<u32>(texture_1d, ray.cell_index());
    } else {
      return load<kStaging == Staging::readonly>(cells + ray.cell_index());
    }
  }
};
