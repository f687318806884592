// The 64-bit sum of each 16 integers.
#include "common.cuh"

enum Mode {
  plain,
  right_reversed,
  right_by_halves,
  wrong_32_bit_sum,
  wrong_float_sum,
  wrong_zero_extended,
  wrong_16_bit_terms,
  wrong_stops_at_zero,
  wrong_24_bit_terms
};

extern "C" __global__ void kernel(const int32_t* in, int64_t* out, int cols, int mode) {
  const int i = thread_index();
  if (i >= cols) return;
  int64_t total = 0;
  for (int k = 0; k < 16; ++k) {
    const int x = in[16 * i + (mode == right_reversed ? 15 - k : k)];
    if (mode == wrong_stops_at_zero && x == 0) break;
    int64_t term = x;
    if (mode == right_by_halves) term = 65536LL * (x >> 16) + (x & 0xFFFF);
    if (mode == wrong_zero_extended) term = static_cast<uint32_t>(x);
    if (mode == wrong_16_bit_terms) term = static_cast<int16_t>(x);
    if (mode == wrong_24_bit_terms) term = static_cast<int>(static_cast<uint32_t>(x) << 8) >> 8;
    total += term;
    if (mode == wrong_32_bit_sum) total = static_cast<int32_t>(total);
    if (mode == wrong_float_sum) total = static_cast<int64_t>(static_cast<float>(total));
  }
  out[i] = total;
}
