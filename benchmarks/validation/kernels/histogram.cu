// How many bytes there are of each value, counted first in each block.
#include "common.cuh"

enum Mode {
  plain,
  right_straight_to_global,
  right_bins_reversed,
  wrong_128_bins,
  wrong_zeros_skipped,
  wrong_last_bin_lost,
  wrong_no_barrier_after_clearing,
  wrong_no_barrier_before_adding
};

extern "C" __global__ void kernel(const uint8_t* in, uint32_t* counts, int count, int mode) {
  __shared__ uint32_t bins[256];
  const int i = thread_index(), t = threadIdx.x;
  for (int bin = t; bin < 256; bin += block) bins[bin] = 0;
  if (mode != wrong_no_barrier_after_clearing) __syncthreads();
  if (i < count && (mode != wrong_zeros_skipped || in[i] != 0)) {
    uint32_t* to = mode == right_straight_to_global ? counts : bins;
    atomicAdd(to + (mode == wrong_128_bins ? in[i] & 127 : in[i]), 1U);
  }
  if (mode != wrong_no_barrier_before_adding) __syncthreads();
  for (int k = t; k < 256 - (mode == wrong_last_bin_lost); k += block) {
    const int bin = mode == right_bins_reversed ? 255 - k : k;
    atomicAdd(counts + bin, bins[bin]);
  }
}
