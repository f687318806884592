// The least and the greatest of each 32 integers.
#include "common.cuh"

enum Mode {
  plain,
  right_from_the_ends,
  right_reversed,
  wrong_greatest_from_zero,
  wrong_least_from_a_million,
  wrong_unsigned,
  wrong_by_difference,
  wrong_as_floats
};

extern "C" __global__ void kernel(const int32_t* in, int32_t* out, int cols, int mode) {
  const int i = thread_index();
  if (i >= cols) return;
  const auto less = [&](int a, int b) {
    if (mode == wrong_unsigned) return static_cast<uint32_t>(a) < static_cast<uint32_t>(b);
    if (mode == wrong_by_difference) return static_cast<int>(static_cast<uint32_t>(a) - b) < 0;
    return a < b;
  };
  int low = in[32 * i], high = low;
  if (mode == right_from_the_ends) low = 0x7FFFFFFF, high = -low - 1;
  if (mode == wrong_greatest_from_zero) high = 0;
  if (mode == wrong_least_from_a_million) low = 1'000'000;
  for (int k = 0; k < 32; ++k) {
    int x = in[32 * i + (mode == right_reversed ? 31 - k : k)];
    if (mode == wrong_as_floats) x = static_cast<int>(fminf(static_cast<float>(x), 2e9F));
    if (less(x, low)) low = x;
    if (less(high, x)) high = x;
  }
  out[2 * i] = low, out[2 * i + 1] = high;
}
