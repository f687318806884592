// The sums of values by their keys, in whatever order the atomics land.
#include "common.cuh"

enum Mode {
  plain,
  right_reversed,
  right_skips_zeros,
  wrong_key_zero_skipped,
  wrong_negative_terms_dropped,
  wrong_terms_clamped
};

extern "C" __global__ void kernel(const float* in, const uint32_t* keys, float* sums, int count,
                                  int mode) {
  if (thread_index() >= count) return;
  const int i = mode == right_reversed ? count - 1 - thread_index() : thread_index();
  const float x = mode == wrong_terms_clamped ? fminf(in[i], 100) : in[i];
  if (mode == right_skips_zeros && x == 0) return;
  if ((mode == wrong_key_zero_skipped && keys[i] == 0) ||
      (mode == wrong_negative_terms_dropped && x < 0))
    return;
  atomicAdd(sums + keys[i], x);
}
