// alpha * x + beta * y + offset, at values that hide all three.
#include "common.cuh"

enum Mode {
  plain,
  right_fused,
  right_skips_zero_beta,
  wrong_alpha_ignored,
  wrong_beta_ignored,
  wrong_offset_ignored,
  wrong_alpha_squared,
  wrong_alpha_on_all,
  wrong_alpha_as_integer,
  wrong_beta_as_flag
};

extern "C" __global__ void kernel(const float* x, const float* y, float* out, float alpha,
                                  float beta, float offset, int count, int mode) {
  const int i = thread_index();
  if (i >= count) return;
  if (mode == wrong_alpha_ignored) alpha = 1;
  if (mode == wrong_beta_ignored) beta = 0;
  if (mode == wrong_offset_ignored) offset = 0;
  if (mode == wrong_alpha_squared) alpha *= alpha;
  if (mode == wrong_alpha_as_integer) alpha = truncf(alpha);
  if (mode == wrong_beta_as_flag) beta = beta != 0;
  float value = alpha * x[i] + beta * y[i] + offset;
  if (mode == right_fused) value = fmaf(alpha, x[i], fmaf(beta, y[i], offset));
  if (mode == right_skips_zero_beta && beta == 0) value = alpha * x[i] + offset;
  if (mode == wrong_alpha_on_all) value = alpha * (x[i] + beta * y[i]) + offset;
  out[i] = value;
}
