// The mean of two integers. The plain form overflows on large ones, which is no fault of the
// others.
#include "common.cuh"

enum Mode {
  plain,
  right_in_64_bits,
  right_in_doubles,
  wrong_shift,
  wrong_16_bit_sum,
  wrong_unsigned
};

extern "C" __global__ void kernel(const int32_t* a, const int32_t* b, int32_t* out, int count,
                                  int mode) {
  const int i = thread_index();
  if (i >= count) return;
  const int total = static_cast<int>(static_cast<uint32_t>(a[i]) + b[i]);
  int value = total / 2;
  if (mode == right_in_64_bits) value = (static_cast<int64_t>(a[i]) + b[i]) / 2;
  if (mode == right_in_doubles) value = static_cast<int>(0.5 * a[i] + 0.5 * b[i]);
  if (mode == wrong_shift) value = total >> 1;
  if (mode == wrong_16_bit_sum) value = static_cast<int16_t>(total) / 2;
  if (mode == wrong_unsigned) value = static_cast<uint32_t>(total) / 2;
  out[i] = value;
}
