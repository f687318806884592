// The inputs of raycast, and its definition written out.
#include "../common.cuh"

// Random heights in [0, 255] on a lattice kSpacing cells apart, and a blend between them down the
// column x, for as long as it stays between the same two rows of the lattice as y.
template <int kSpacing>
struct Slope {
  int above, below;

  __device__ Slope(int x, int y) : above(along_row(x, y)), below(along_row(x, y + kSpacing)) {}

  __device__ int at(int y) const {
    return (above * (kSpacing - y % kSpacing) + below * (y % kSpacing)) / (kSpacing * kSpacing);
  }

  __device__ static int along_row(int x, int y) {
    constexpr int points = 4096 / kSpacing;
    const auto corner = [&](int i) {
      const int index = y / kSpacing % points * points + (x / kSpacing + i) % points;
      return int(random_bits(kSpacing, index) & 255);
    };
    return corner(0) * (kSpacing - x % kSpacing) + corner(1) * (x % kSpacing);
  }
};

// The hills are always the same, so that times compare. The seed gives roughness and colour.
__global__ void generate_terrain(u32* map, u32 seed) {
  const int x = grid_x(), top = 16 * blockIdx.y;
  const Slope<256> hills(x, top);
  const Slope<32> bumps(x, top);
  for (int y = top; y < top + 16; ++y) {
    const u32 bits = random_bits(seed, y * 4096 + x);
    const u32 height = (5 * hills.at(y) + bumps.at(y)) / 8 + (bits >> 30);
    map[y * 4096 + x] = height << 24 | (bits & 0xffffff);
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
