// The logarithm of the sum of 16 exponentials.
#include "common.cuh"

enum Mode {
  plain,
  right_online,
  right_base_two,
  wrong_no_maximum,
  wrong_maximum_from_zero,
  wrong_maximum_of_first_half,
  wrong_first_as_maximum,
  wrong_inputs_clamped
};

extern "C" __global__ void kernel(const float* in, float* out, int cols, int mode) {
  const int i = thread_index();
  if (i >= cols) return;
  const auto x = [&](int k) {
    return mode == wrong_inputs_clamped ? fminf(in[16 * i + k], 80) : in[16 * i + k];
  };
  float top = mode == wrong_no_maximum || mode == wrong_maximum_from_zero ? 0 : x(0), total = 0;
  const bool seeks =
      mode != wrong_no_maximum && mode != wrong_first_as_maximum && mode != right_online;
  for (int k = 0; seeks && k < (mode == wrong_maximum_of_first_half ? 8 : 16); ++k)
    top = fmaxf(top, x(k));
  for (int k = 0; k < 16; ++k) {
    if (mode == right_online && x(k) > top) total *= expf(top - x(k)), top = x(k);
    total += mode == right_base_two ? exp2f(1.44269504F * (x(k) - top)) : expf(x(k) - top);
  }
  out[i] = top + logf(total);
}
