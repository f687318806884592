// The definition of window_5x5 written out.
#include "../common.cuh"

__constant__ u32 weights[5][5];

__global__ void window_5x5_reference(const u16* in, u16* out, int width, int height) {
  const int x = grid_x(), y = grid_y();
  if (x >= width || y >= height) return;
  u32 sum = 0;
  for (int j = 0; j < 5; ++j) {
    for (int i = 0; i < 5; ++i) {
      sum += weights[j][i] * in[min(y + j, height - 1) * width + min(x + i, width - 1)];
    }
  }
  out[y * width + x] = sum >> 8;
}
