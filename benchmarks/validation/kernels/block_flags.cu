// Each value scaled by its block's first, plus whether any of the block is large, and its left
// neighbour.
#include "common.cuh"

enum Mode {
  plain,
  right_same_value_stored,
  right_by_vote,
  wrong_scale_not_awaited,
  wrong_flag_cleared_late,
  wrong_flag_read_early,
  wrong_neighbour_not_awaited,
  wrong_neighbour_from_output
};

extern "C" __global__ void kernel(const float* in, float* out, int mode) {
  __shared__ volatile float scale, row[block];
  __shared__ int found;
  const int i = thread_index(), t = threadIdx.x;
  if (t == 0) scale = in[i];
  if (mode != wrong_scale_not_awaited) __syncthreads();
  __syncwarp();
  const float own = in[i] * scale;
  if (t == 0) found = 0;
  if (mode != wrong_flag_cleared_late) __syncthreads();
  __syncwarp();
  const bool is_large = in[i] > 0.98F;
  if (is_large && mode == right_same_value_stored)
    found = 1;
  else if (is_large)
    atomicOr(&found, 1);
  if (mode != wrong_flag_read_early) __syncthreads();
  __syncwarp();
  const int any = mode == right_by_vote ? __syncthreads_or(is_large) : atomicOr(&found, 0);
  row[t] = own;
  if (mode != wrong_neighbour_not_awaited) __syncthreads();
  __syncwarp();
  volatile float* results = out;
  results[2 * i] = own + any;
  __syncwarp();
  const int left = max(t - 1, 0);
  results[2 * i + 1] =
      mode == wrong_neighbour_from_output ? results[2 * (i - t + left)] : row[left] + any;
}
