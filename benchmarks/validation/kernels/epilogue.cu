// A bias where a flag asks for it, then one of three activations, then a shift along the row.
#include "common.cuh"

enum Mode {
  plain,
  right_by_selection,
  right_slope_by_parts,
  wrong_bias_always,
  wrong_activation_fixed,
  wrong_third_activation_missing,
  wrong_slope_fixed,
  wrong_shift_ignored,
  wrong_shift_backwards
};

extern "C" __global__ void kernel(const float* in, const float* bias, float* out, bool has_bias,
                                  int activation, float slope, int shift, int cols, int mode) {
  const int i = thread_index();
  if (i >= cols) return;
  if (mode == wrong_activation_fixed) activation = 1;
  if (mode == wrong_third_activation_missing) activation = min(activation, 1);
  if (mode == wrong_slope_fixed) slope = 0.1F;
  if (mode == wrong_shift_ignored) shift = 0;
  if (mode == wrong_shift_backwards) shift = cols - shift;
  float x = in[(i + shift) % cols];
  if (mode == right_by_selection)
    x += has_bias ? bias[i] : 0;
  else if (has_bias || mode == wrong_bias_always)
    x += bias[i];
  const float leaky = mode == right_slope_by_parts ? fmaxf(x, 0) + slope * fminf(x, 0)
                      : x > 0                      ? x
                                                   : slope * x;
  out[i] = activation == 0 ? x : activation == 1 ? leaky : tanhf(x);
}
