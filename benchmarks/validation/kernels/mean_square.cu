// The mean square of each row. In 16 bits, each mistake is within the tolerance of one element.
#include "common.cuh"

enum Mode {
  plain,
  right_partial_sums,
  right_rounded_squares,
  wrong_last_term_lost,
  wrong_first_term_lost,
  wrong_middle_term_lost,
  wrong_term_twice,
  wrong_divides_by_one_less,
  wrong_divides_by_padded_length
};

extern "C" __global__ void kernel(const T* in, T* out, int cols, int mode) {
  constexpr int length = 126;
  const int row = thread_index();
  if (row >= cols) return;
  const auto square = [&](int k) {
    const float x = load(in, row * length + k);
    if (mode == wrong_middle_term_lost && k == 64) return 0.0F;
    const bool rounds = mode == right_rounded_squares && fabsf(x) > 0.1F && fabsf(x) < 100;
    return rounds && sizeof(T) == 2 ? rounded(x * x) : x * x;
  };
  float total = sum(mode == wrong_first_term_lost, length - (mode == wrong_last_term_lost), square);
  if (mode == right_partial_sums) total = sum<8>(0, length, square);
  if (mode == wrong_term_twice) total += square(tile);
  store(out, row,
        total / (mode == wrong_divides_by_one_less        ? length - 1
                 : mode == wrong_divides_by_padded_length ? 128
                                                          : length));
}
