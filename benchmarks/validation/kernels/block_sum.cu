// Each value less the sum of its block.
#include "common.cuh"

enum Mode {
  plain,
  right_last_warp_synchronised,
  right_shuffles,
  wrong_no_barrier_after_loading,
  wrong_no_barrier_after_first_step,
  wrong_no_barrier_before_broadcast,
  wrong_reused_too_soon
};

extern "C" __global__ void kernel(const float* in, float* out, int mode) {
  __shared__ volatile float part[block], total;
  const int i = thread_index(), t = threadIdx.x;
  part[t] = in[i];
  if (mode != wrong_no_barrier_after_loading) __syncthreads();
  // The second warp takes the first step, so that the first has to wait for it.
  if (t >= 32) part[t - 32] = part[t - 32] + part[t];
  if (mode != wrong_no_barrier_after_first_step) __syncthreads();
  float own = part[t];
  for (int step = 16; step > 0; step /= 2) {
    if (mode == right_shuffles) {
      own += __shfl_down_sync(~0U, own, step);
      continue;
    }
    if (t < step) part[t] = own += part[t + step];
    if (mode == right_last_warp_synchronised || mode == wrong_no_barrier_after_first_step)
      __syncwarp();
    else
      __syncthreads();
  }
  if (t == 0) total = own;
  if (mode != wrong_no_barrier_before_broadcast) __syncthreads();
  const float sum = total;
  if (mode != wrong_reused_too_soon) __syncthreads();
  if (t == block - 1) total = 0;
  out[i] = in[i] - sum;
}
