// Pixels made brighter by a fixed step, up to white.
#include "common.cuh"

enum Mode {
  plain,
  right_by_comparison,
  right_by_headroom,
  wrong_signed_bytes,
  wrong_wraps,
  wrong_seven_bits,
  wrong_white_is_254,
  wrong_black_skipped
};

extern "C" __global__ void kernel(const uint8_t* in, uint8_t* out, int count, int mode) {
  const int i = thread_index();
  if (i >= count) return;
  int x = in[i];
  if (mode == wrong_signed_bytes) x = static_cast<int8_t>(x);
  if (mode == wrong_seven_bits) x &= 127;
  int value = min(x + 40, mode == wrong_white_is_254 ? 254 : 255);
  if (mode == right_by_comparison) value = x > 215 ? 255 : x + 40;
  if (mode == right_by_headroom) value = x + min(40, 255 - x);
  if (mode == wrong_wraps) value = x + 40;
  out[i] = mode == wrong_black_skipped && x == 0 ? 0 : value;
}
