// A smooth gate times a constant. In 16 bits, each mistake is a small bias.
#include "common.cuh"

enum Mode {
  plain,
  right_constant_folded,
  right_rounded_gate,
  wrong_constant_of_two_digits,
  wrong_one_percent_low,
  wrong_three_percent_high
};

extern "C" __global__ void kernel(const T* in, T* out, int count, int mode) {
  const int i = thread_index();
  if (i >= count) return;
  const float x = load(in, i), twice = 1 + x * rsqrtf(1 + x * x) / 2;
  float value = 0.70710678F * x * (mode == right_rounded_gate ? rounded(twice / 2) : twice / 2);
  if (mode == right_constant_folded) value = 0.35355339F * twice * x;
  if (mode == wrong_constant_of_two_digits) value = 0.7F * x * twice / 2;
  if (mode == wrong_one_percent_low) value *= 0.992F;
  if (mode == wrong_three_percent_high) value *= 1.03F;
  store(out, i, value);
}
