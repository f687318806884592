// Each thread's weighted sum of its block's row, which passes through shared memory in tiles.
#include "common.cuh"

enum Mode {
  plain,
  right_two_buffers,
  right_barrier_first,
  wrong_no_barrier_after_loading,
  wrong_no_barrier_after_use,
  wrong_two_buffers_without_barrier,
  wrong_barrier_on_first_tile_only,
  wrong_warp_barrier
};

extern "C" __global__ void kernel(const float* in, float* out, int mode) {
  __shared__ volatile float tiles[2][block];
  const int t = threadIdx.x;
  const bool alternates = mode == right_two_buffers || mode == wrong_two_buffers_without_barrier;
  float total = 0;
  for (int step = 0; step < 4; ++step) {
    volatile float* now = tiles[alternates ? step % 2 : 0];
    if (mode == right_barrier_first) __syncthreads();
    now[t] = in[(blockIdx.x * 4 + step) * block + t];
    const bool waits = mode != wrong_no_barrier_after_loading &&
                       mode != wrong_two_buffers_without_barrier &&
                       (mode != wrong_barrier_on_first_tile_only || step == 0);
    if (mode == wrong_warp_barrier)
      __syncwarp();
    else if (waits)
      __syncthreads();
    __syncwarp();
    for (int k = 0; k < block; ++k) total += now[k] * (1 + (k + t) % 5);
    if (!alternates && mode != right_barrier_first && mode != wrong_no_barrier_after_use)
      __syncthreads();
  }
  out[thread_index()] = total;
}
