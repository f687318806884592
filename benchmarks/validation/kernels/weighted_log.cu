// A weight of either sign times the logarithm of a positive value.
#include "common.cuh"

enum Mode {
  plain,
  right_of_the_square,
  right_base_two,
  wrong_weight_magnitude,
  wrong_weight_clamped,
  wrong_value_floored,
  wrong_value_capped
};

extern "C" __global__ void kernel(const float* in, const float* weight, float* out, int count,
                                  int mode) {
  const int i = thread_index();
  if (i >= count) return;
  float x = in[i], w = weight[i];
  if (mode == wrong_weight_magnitude) w = fabsf(w);
  if (mode == wrong_weight_clamped) w = fmaxf(w, 0);
  if (mode == wrong_value_floored) x = fmaxf(x, 1e-3F);
  if (mode == wrong_value_capped) x = fminf(x, 1);
  float logarithm = logf(x);
  if (mode == right_of_the_square) logarithm = 0.5F * logf(x * x);
  if (mode == right_base_two) logarithm = 0.69314718F * log2f(x);
  out[i] = w * logarithm;
}
