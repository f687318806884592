// The L1 distance between 7x7 patches of two images, summed over `repeat` displacements:
//
//   out[y][x] = sum over r in [0, repeat) and i, j in [-3, 3] of
//               |right[y+j][min(x+i + r*shift, width-1)] - left[y+j][x+i]|
//
// Pixels within 3 of an edge get 0, and `shift` is not negative.
//
//   FORM      a thread has       the window is summed
//   pixel     one pixel          for every r
//   rolling   a band's columns   for every r
//   packed    4 x ROWS pixels    for every r, in packed bytes and running sums
//   summed    4 x ROWS pixels    once, after the sum over r
#include "patch_l1/packed.cuh"
#include "patch_l1/plain.cuh"
#include "patch_l1/summed.cuh"

enum class Form { pixel, rolling, packed, summed };

__global__ void __launch_bounds__(kThreads)
    patch_l1(const u8* left, const u8* right, cudaTextureObject_t left_texture,
             cudaTextureObject_t right_texture, u32* out, int width, int height, int repeat,
             int shift) {
  Task task{{left, left_texture, width, height},
            {right, right_texture, width, height},
            out,
            width,
            height,
            repeat,
            shift};
  constexpr Form form = Form::FORM;
  constexpr bool staged = kStaging == Staging::shared;

  if constexpr (form == Form::pixel && !staged) pixel_direct(task);
  if constexpr (form == Form::pixel && staged) pixel_from_tile(task);
  if constexpr (form == Form::rolling && !staged) rolling_direct(task);
  if constexpr (form == Form::rolling && staged) rolling_from_lines(task);
  if constexpr (form == Form::packed || form == Form::summed) {
    task.left.read_leftover();
    task.right.read_leftover();
  }
  if constexpr (form == Form::packed) packed(task);
  if constexpr (form == Form::summed) summed(task);
}
