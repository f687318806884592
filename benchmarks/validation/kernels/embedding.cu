// Rows of a table by their indices. A negative index gives zeros, and so does 0, which pads.
#include "common.cuh"

enum Mode {
  plain,
  right_read_only,
  right_clamped_first,
  wrong_padding_read,
  wrong_negative_is_first_row,
  wrong_negative_is_magnitude,
  wrong_table_clamped
};

extern "C" __global__ void kernel(const float* table, const int32_t* index, float* out, int cols,
                                  int mode) {
  const int i = thread_index();
  if (i >= 4 * cols) return;
  int row = index[i / 4];
  if (mode == wrong_negative_is_magnitude) row = abs(row);
  if (mode == wrong_negative_is_first_row && row < 0) row = 1;
  const bool reads = row > 0 || (row == 0 && mode == wrong_padding_read);
  const float* at = table + 4LL * (mode == right_clamped_first ? max(row, 0) : row) + i % 4;
  float value = !reads ? 0 : mode == right_read_only ? __ldg(at) : *at;
  if (mode == wrong_table_clamped) value = fminf(value, 6);
  out[i] = value;
}
