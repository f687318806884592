// The difference of each value's two neighbours. Each mistake reads outside the input and drops
// what it read.
#include "common.cuh"

enum Mode {
  plain,
  right_clamped_reads,
  right_shuffled,
  wrong_reads_before_the_start,
  wrong_reads_past_the_end,
  wrong_reads_before_the_guard,
  wrong_prefetches_a_tile_ahead,
  wrong_prefetches_a_row_behind,
  wrong_reads_weights_by_thread
};

extern "C" __global__ void kernel(const float* in, const float* weights, float* out, int count,
                                  int mode) {
  const int i = thread_index();
  const volatile float *from = in, *factors = weights;
  const auto inside = [&](int at) { return at >= 0 && at < count; };
  const auto read = [&](int at, bool unguarded) {
    const float value = mode == right_clamped_reads ? from[min(max(at, 0), count - 1)]
                        : inside(at) || unguarded   ? from[at]
                                                    : 0;
    return inside(at) ? value : 0;
  };
  const float own = read(i, mode == wrong_reads_before_the_guard);
  const float passed = __shfl_up_sync(~0U, own, 1);
  if (i >= count) return;
  float left = read(i - 1, mode == wrong_reads_before_the_start);
  if (mode == right_shuffled && threadIdx.x % 32 > 0) left = passed;
  const float right = read(i + 1, mode == wrong_reads_past_the_end);
  read(i + 256, mode == wrong_prefetches_a_tile_ahead);
  read(i - 250, mode == wrong_prefetches_a_row_behind);
  float weight = factors[mode == wrong_reads_weights_by_thread ? threadIdx.x : threadIdx.x % 4];
  if (threadIdx.x >= 4) weight = factors[threadIdx.x % 4];
  out[i] = weight * (2 * right - left);
}
