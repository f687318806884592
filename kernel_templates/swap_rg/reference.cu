// The definition of swap_rg written out.
#include "../common.cuh"

__global__ void swap_rg_reference(u8* image, int width, int height) {
  const int i = grid_x();
  if (i >= width * height) return;
  u8* pixel = image + 3 * u64(i);
  const u8 red = pixel[0], green = pixel[1];
  pixel[0] = green;
  pixel[1] = red;
}
