// A weighted sum over the 5x5 neighbourhood of each pixel of a 16-bit image:
//
//   out[y][x] = (sum over i, j in [0, 4] of weights[j][i] * in[y+j][x+i]) >> 8
//
// Coordinates are clamped to the image, and the weights sum to at most 256.
//
//   FORM      a thread has      STAGING
//   direct    one pixel         texture (1D), texture2d, global, readonly, private_rows, shared,
//                               tensor_map
//   sliding   8 x ROWS pixels   texture2d, global, readonly, shared, tensor_map
#include "tensor_map.cuh"
#include "window_5x5/direct.cuh"
#include "window_5x5/sliding.cuh"

#if STAGING_tensor_map
#include "window_5x5/box.cuh"
#endif

__global__ void __launch_bounds__(kThreads)
    window_5x5(const u16* in, cudaTextureObject_t texture_1d, cudaTextureObject_t texture_2d,
               u16* out, int width, int height, const __grid_constant__ TensorMap map) {
  const Image image{in, texture_1d, texture_2d, width, height};
#if STAGING_tensor_map && FORM_sliding
  sliding_from_boxes(image, out, map);
#elif STAGING_tensor_map
  direct_from_box(image, out, map);
#elif STAGING_shared && FORM_sliding
  sliding_from_tile(image, out);
#elif FORM_sliding
  sliding_from_image(image, out);
#elif STAGING_private_rows
  direct_from_private_row(image, out);
#elif STAGING_shared
  direct_from_tile(image, out);
#else
  direct_from_image(image, out);
#endif
}
