// The mean of those of 8 values whose mask is set, or zero.
#include "common.cuh"

enum Mode {
  plain,
  right_by_weights,
  right_reversed,
  wrong_mask_ignored,
  wrong_counts_all,
  wrong_only_positive_masks,
  wrong_low_byte_of_mask,
  wrong_empty_divides,
  wrong_stops_at_first_gap
};

extern "C" __global__ void kernel(const float* in, const int32_t* mask, float* out, int cols,
                                  int mode) {
  const int i = thread_index();
  if (i >= cols) return;
  float total = 0, kept = 0;
  for (int k = 0; k < 8; ++k) {
    const int at = 8 * i + (mode == right_reversed ? 7 - k : k);
    bool keeps = mask[at] != 0 || mode == wrong_mask_ignored;
    if (mode == wrong_only_positive_masks) keeps = mask[at] > 0;
    if (mode == wrong_low_byte_of_mask) keeps = (mask[at] & 255) != 0;
    if (mode == wrong_stops_at_first_gap && !keeps) break;
    total += mode == right_by_weights ? keeps * in[at] : keeps ? in[at] : 0;
    kept += keeps || mode == wrong_counts_all;
  }
  out[i] = kept > 0 || mode == wrong_empty_divides ? total / kept : 0;
}
