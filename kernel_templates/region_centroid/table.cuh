// Puts the slots in label order. A region's row is the number of smaller labels, so there is no
// need to sort: each block takes a range of labels, counts those below it, and ranks its own.
#pragma once

#include "slots.cuh"

// A free slot's key of 0 gives the largest label there is, which is below none.
__device__ inline u32 count_below(const u32* keys, u32 count, u32 label) {
  u32 below = 0;
#pragma unroll 4
  for (u32 i = 0; i < count; ++i) below += keys[i] - 1 < label;
  return below;
}

__global__ void write_table(u64* buffer, int* count, u64* table, int width, int height,
                            int capacity) {
  constexpr u32 kRoom = 2048;
  __shared__ u32 own_keys[kRoom], own_slots[kRoom], own, below;
  const Slots slots(buffer, capacity);
  const u32 span = (width * height - 1) / gridDim.x + 1, first = blockIdx.x * span;
  if (threadIdx.x == 0) own = below = 0;
  __syncthreads();

  u32 smaller = 0;
#pragma unroll 1
  for (u32 i = threadIdx.x; i < slots.count / 4; i += blockDim.x) {
    const uint4 four = reinterpret_cast<const uint4*>(slots.keys)[i];
    const u32 keys[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
    for (int j = 0; j < 4; ++j) {
      smaller += keys[j] - 1 < first;
      if (keys[j] - 1 - first >= span) continue;
      const u32 k = atomicAdd(&own, 1u);
      if (k < kRoom) own_keys[k] = keys[j], own_slots[k] = 4 * i + j;
    }
  }
  if (smaller > 0) atomicAdd(&below, smaller);
  __syncthreads();
  if (threadIdx.x == 0 && blockIdx.x == gridDim.x - 1) *count = below + own;

  // Where too many regions crowd into the range, they are ranked among all the slots.
  const bool listed = own <= kRoom;
  const u32* keys = listed ? own_keys : slots.keys;
  const u32 rivals = listed ? own : slots.count;
  for (u32 k = threadIdx.x; k < rivals; k += blockDim.x) {
    const u32 label = keys[k] - 1;
    if (label - first >= span) continue;
    const u64* sums = slots.sums + 3 * u64(listed ? own_slots[k] : k);
    const u64 pixels = sums[0], sum_x = sums[1], sum_y = sums[2];
    const u32 rank = (listed ? below : 0) + count_below(keys, rivals, label);
    if (rank >= u32(capacity)) continue;
    u64* row = table + 4 * u64(rank);
    row[0] = label, row[1] = pixels, row[2] = sum_x, row[3] = sum_y;
  }
}
