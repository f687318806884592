// The set bits and the leading zeros of each word.
#include "common.cuh"

enum Mode {
  plain,
  right_by_loop,
  right_by_halves,
  wrong_low_half_only,
  wrong_top_bit_lost,
  wrong_zero_has_31,
  wrong_low_byte_only
};

extern "C" __global__ void kernel(const uint32_t* in, uint32_t* out, int count, int mode) {
  const int i = thread_index();
  if (i >= count) return;
  const uint32_t x = in[i];
  int bits = __popc(x);
  if (mode == right_by_loop) {
    bits = 0;
    for (uint32_t rest = x; rest != 0; rest &= rest - 1) ++bits;
  }
  if (mode == right_by_halves) bits = __popc(x >> 16) + __popc(x & 0xFFFF);
  if (mode == wrong_low_half_only) bits = __popc(x & 0xFFFF);
  if (mode == wrong_low_byte_only) bits = __popc(x & 0xFF);
  if (mode == wrong_top_bit_lost) bits = __popc(x << 1);
  out[i] = 64 * bits + __clz(mode == wrong_zero_has_31 ? x | 1 : x);
}
