// Vectors of 8 halves scaled to a length of 1. One of zeros stays so.
#include "common.cuh"

enum Mode {
  plain,
  right_division,
  right_pairs,
  wrong_sum_in_half,
  wrong_squares_in_half,
  wrong_no_epsilon,
  wrong_large_epsilon,
  wrong_length_clamped
};

extern "C" __global__ void kernel(const __half* in, __half* out, int cols, int mode) {
  const int i = thread_index();
  if (i >= cols) return;
  const auto x = [&](int k) { return __half2float(in[8 * i + k]); };
  const auto narrow = [](float value) { return __half2float(__float2half(value)); };
  float squares = 0;
  for (int k = 0; k < 8; ++k) {
    squares += mode == wrong_squares_in_half ? narrow(x(k) * x(k)) : x(k) * x(k);
    if (mode == wrong_sum_in_half) squares = narrow(squares);
  }
  if (mode == right_pairs) squares = sum<2>(0, 8, [&](int k) { return x(k) * x(k); });
  if (mode == wrong_length_clamped) squares = fminf(squares, 65504);
  squares += mode == wrong_no_epsilon ? 0 : mode == wrong_large_epsilon ? 1e-5F : 1e-12F;
  for (int k = 0; k < 8; ++k)
    out[8 * i + k] =
        __float2half(mode == right_division ? x(k) / sqrtf(squares) : x(k) * rsqrtf(squares));
}
