// Two 16-bit signals added, with saturation.
#include "common.cuh"

enum Mode {
  plain,
  right_by_comparison,
  right_in_floats,
  wrong_wraps,
  wrong_no_lower_bound,
  wrong_symmetric_bounds,
  wrong_unsigned,
  wrong_12_bits
};

extern "C" __global__ void kernel(const int16_t* a, const int16_t* b, int16_t* out, int count,
                                  int mode) {
  const int i = thread_index();
  if (i >= count) return;
  int total = a[i] + b[i];
  if (mode == wrong_unsigned) total = static_cast<uint16_t>(a[i]) + static_cast<uint16_t>(b[i]);
  int value = max(min(total, 32767), mode == wrong_symmetric_bounds ? -32767 : -32768);
  if (mode == right_by_comparison) value = total > 32767 ? 32767 : total < -32768 ? -32768 : total;
  if (mode == right_in_floats) value = static_cast<int>(fminf(fmaxf(total, -32768), 32767));
  if (mode == wrong_wraps) value = total;
  if (mode == wrong_no_lower_bound) value = min(total, 32767);
  if (mode == wrong_12_bits) value = max(min(total, 2047), -2048);
  out[i] = static_cast<int16_t>(value);
}
