// The quotient and the remainder of a division by 8, packed into one number.
#include "common.cuh"

enum Mode {
  plain,
  right_biased_shift,
  right_in_64_bits,
  wrong_shift,
  wrong_masked_remainder,
  wrong_unsigned,
  wrong_through_float,
  wrong_through_16_bits,
  wrong_by_magnitude
};

extern "C" __global__ void kernel(const int32_t* in, int64_t* out, int count, int mode) {
  const int i = thread_index();
  if (i >= count) return;
  int x = in[i];
  if (mode == wrong_through_16_bits) x = static_cast<int16_t>(x);
  if (mode == wrong_by_magnitude && x < 0) x = ~x;
  int64_t quotient = x / 8;
  if (mode == right_biased_shift) quotient = (x + (x >> 31 & 7)) >> 3;
  if (mode == right_in_64_bits) quotient = static_cast<int64_t>(x) / 8;
  if (mode == wrong_shift) quotient = x >> 3;
  if (mode == wrong_unsigned) quotient = static_cast<uint32_t>(x) / 8;
  if (mode == wrong_through_float) quotient = static_cast<int>(static_cast<float>(x) / 8);
  out[i] = 16 * quotient + (mode == wrong_masked_remainder ? x & 7 : x % 8);
}
