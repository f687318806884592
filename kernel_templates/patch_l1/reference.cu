// The inputs of patch_l1, and its definition written out.
#include "../common.cuh"

// About one pixel in five is random, and the others are 0.
__global__ void generate_images(u8* left, u8* right, int width, int height, u32 seed) {
  const int x = grid_x(), y = grid_y();
  if (x >= width || y >= height) return;
  const u32 i = y * width + x;
  const auto sparse = [](u32 bits) { return (bits >> 8) % 5 == 0 ? u8(bits) : u8(0); };
  left[i] = sparse(random_bits(seed, 2 * i));
  right[i] = sparse(random_bits(seed, 2 * i + 1));
}

__global__ void patch_l1_reference(const u8* left, const u8* right, u32* out, int width, int height,
                                   int repeat, int shift) {
  const int x = grid_x(), y = grid_y();
  if (x >= width || y >= height) return;
  u32 sum = 0;
  if (x >= 3 && x < width - 3 && y >= 3 && y < height - 3) {
    for (int r = 0; r < repeat; ++r) {
      for (int v = y - 3; v <= y + 3; ++v) {
        for (int u = x - 3; u <= x + 3; ++u) {
          sum += abs(right[v * width + min(u + r * shift, width - 1)] - left[v * width + u]);
        }
      }
    }
  }
  out[y * width + x] = sum;
}
