// The inputs of raycast, and its definition written out.
#include "../common.cuh"

// Random heights in [0, 255] on a lattice `spacing` cells apart, and a blend between them.
__device__ inline int smooth_noise(int x, int y, int spacing) {
  const int points = 4096 / spacing, u = x % spacing, v = y % spacing;
  const auto corner = [&](int i, int j) {
    const int index = (y / spacing + j) % points * points + (x / spacing + i) % points;
    return int(random_bits(spacing, index) & 255);
  };
  const auto row = [&](int j) { return corner(0, j) * (spacing - u) + corner(1, j) * u; };
  return (row(0) * (spacing - v) + row(1) * v) / (spacing * spacing);
}

// The hills are always the same, so that times compare. The seed gives roughness and colour.
__global__ void generate_terrain(u32* map, u32 seed) {
  const int x = grid_x();
  for (int y = 16 * blockIdx.y; y < 16 * int(blockIdx.y + 1); ++y) {
    const u32 bits = random_bits(seed, y * 4096 + x);
    const u32 hills = (5 * smooth_noise(x, y, 256) + smooth_noise(x, y, 32)) / 8;
    map[y * 4096 + x] = (hills + (bits >> 30)) << 24 | (bits & 0xffffff);
  }
}

// A camera that looks a little downwards, with the horizon near the top of the view.
__global__ void generate_rays(short4* rays, int width, int height, int shuffled) {
  const int i = grid_x();
  if (i >= width * height) return;
  // A prime that is larger than any view makes this a permutation.
  const int pixel = shuffled ? i * 2654435761ull % (width * height) : i;
  const float across = 1.4f * ((pixel % width + 0.5f) / width - 0.5f);
  const float up = 0.05f - 0.5f * (pixel / width + 0.5f) / height;
  const float scale = 32767 / sqrtf(1 + across * across + up * up);
  rays[i] = make_short4(short(scale * (0.8f - 0.6f * across)),
                        short(scale * (0.6f + 0.8f * across)), short(scale * up), 0);
}

__global__ void raycast_reference(const u32* map, const short4* rays, u32* out, int width,
                                  int height, int camera_x, int camera_y, int camera_z) {
  const int i = grid_x();
  if (i >= width * height) return;
  out[i] = 0;
  for (int step = 0; step < 1024; ++step) {
    const int x = camera_x + (step * rays[i].x >> 15);
    const int y = camera_y + (step * rays[i].y >> 15);
    const int z = camera_z + (step * rays[i].z >> 15);
    const u32 cell = map[(y & 4095) * 4096 + (x & 4095)];
    if (z <= int(cell >> 24)) {
      out[i] = cell;
      return;
    }
  }
}
