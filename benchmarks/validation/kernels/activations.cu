// A hyperbolic tangent, a softplus and a sine of each value.
#include "common.cuh"

enum Mode {
  plain,
  right_tanh_by_magnitude,
  right_softplus_by_threshold,
  wrong_tanh_overflows,
  wrong_tanh_as_fraction,
  wrong_softplus_overflows,
  wrong_sine_as_series,
  wrong_sine_reduced_once,
  wrong_small_values_flushed
};

extern "C" __global__ void kernel(const float* in, float* out, int count, int mode) {
  const int i = thread_index();
  if (i >= count) return;
  const float x = mode == wrong_small_values_flushed && fabsf(in[i]) < 1e-5F ? 0 : in[i], s = x * x;
  float tangent = tanhf(x), softplus = fmaxf(x, 0) + log1pf(expf(-fabsf(x))), sine = sinf(x);
  if (mode == right_tanh_by_magnitude)
    tangent = copysignf(-expm1f(-2 * fabsf(x)) / (1 + expf(-2 * fabsf(x))), x);
  if (mode == right_softplus_by_threshold) softplus = x > 20 ? x : log1pf(expf(x));
  if (mode == wrong_tanh_overflows) tangent = expm1f(2 * x) / (expf(2 * x) + 1);
  if (mode == wrong_tanh_as_fraction)
    tangent = x * (945 + s * (105 + s)) / (945 + s * (420 + 15 * s));
  if (mode == wrong_softplus_overflows) softplus = log1pf(expf(x));
  if (mode == wrong_sine_as_series) sine = x * (1 - s / 6 * (1 - s / 20 * (1 - s / 42)));
  if (mode == wrong_sine_reduced_once) sine = sinf(fabsf(x) < 13 ? x : copysignf(13, x));
  out[3 * i] = tangent, out[3 * i + 1] = softplus, out[3 * i + 2] = sine;
}
