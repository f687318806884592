// The mean of two images, rounded up.
#include "common.cuh"

enum Mode {
  plain,
  right_by_bits,
  right_by_halves,
  wrong_sum_in_a_byte,
  wrong_signed_first,
  wrong_signed_sum,
  wrong_saturated_sum,
  wrong_zero_is_transparent
};

extern "C" __global__ void kernel(const uint8_t* a, const uint8_t* b, uint8_t* out, int count,
                                  int mode) {
  const int i = thread_index();
  if (i >= count) return;
  const int x = mode == wrong_signed_first ? static_cast<int8_t>(a[i]) : a[i], y = b[i];
  int total = x + y + 1;
  if (mode == wrong_sum_in_a_byte) total &= 255;
  if (mode == wrong_saturated_sum) total = min(total, 255);
  if (mode == wrong_signed_sum) total = static_cast<int8_t>(x) + static_cast<int8_t>(y) + 1;
  int value = total >> 1;
  if (mode == right_by_bits) value = (x | y) - ((x ^ y) >> 1);
  if (mode == right_by_halves) value = x / 2 + y / 2 + ((x | y) & 1);
  out[i] = mode == wrong_zero_is_transparent && y == 0 ? x : value;
}
