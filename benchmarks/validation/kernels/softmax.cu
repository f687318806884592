// The softmax of each row.
#include "common.cuh"

enum Mode {
  plain,
  wrong_no_maximum,
  right_reciprocal,
  wrong_zeros,
  wrong_uniform,
  wrong_not_normalised,
  wrong_sum_without_tail,
  wrong_base_two,
  wrong_last_unwritten
};

extern "C" __global__ void kernel(const T* in, T* out, int rows, int cols, int mode) {
  const int row = thread_index();
  if (row >= rows) return;
  in += row * cols, out += row * cols;
  float top = 0;
  for (int c = 0; c < cols && mode != wrong_no_maximum; ++c) top = fmaxf(top, load(in, c));
  const auto power = [&](int c) {
    const float x = load(in, c) - top;
    return mode == wrong_base_two ? exp2f(x) : mode == right_reciprocal ? __expf(x) : expf(x);
  };
  const float total = sum(0, mode == wrong_sum_without_tail ? whole_tiles(cols) : cols, power);
  for (int c = 0; c < cols - (mode == wrong_last_unwritten); ++c) {
    float value = mode == right_reciprocal ? power(c) * (1 / total) : power(c) / total;
    if (mode == wrong_zeros) value = 0;
    if (mode == wrong_uniform) value = 1.0F / cols;
    if (mode == wrong_not_normalised) value = power(c);
    store(out, c, value);
  }
}
