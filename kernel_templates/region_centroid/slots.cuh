// Each region's sums gather in a slot in global memory. NUMBERING says how a label finds its slot.
#pragma once

#include "../common.cuh"

enum class Numbering { pass, hash };

constexpr int kBackground = -1;

// A view of the scratch buffer, which starts as zeros: the keys, the sums, and a counter.
struct Slots {
  u32 count;  // twice the capacity, rounded up to a multiple of 4
  u32* keys;  // label + 1, or 0 where the slot is free
  u64* sums;  // three for each slot

  __device__ Slots(u64* buffer, int capacity)
      : count((capacity + 1) / 2 * 4),
        keys(reinterpret_cast<u32*>(buffer)),
        sums(buffer + count / 2) {}

  __device__ u32* numbered() const { return reinterpret_cast<u32*>(sums + 3 * u64(count)); }

  // Open addressing: whoever meets a label first claims a slot for it. Gives `count` when full.
  __device__ u32 find_or_claim(int label) const {
    const u32 key = label + 1;
    u32 slot = __umulhi(random_bits(0, key), count);
#pragma unroll 1
    for (u32 probes = 0; probes < count; ++probes) {
      const u32 found = atomicCAS(keys + slot, 0u, key);
      if (found == 0 || found == key) return slot;
      slot = slot + 1 == count ? 0 : slot + 1;
    }
    return count;
  }
};

#if NUMBERING_pass
// A whole pass over the image, which the hash does without. A region's first pixel is the one whose
// label is its own index, so one thread numbers each region and there is no race.
__global__ void number_regions(const int* labels, u64* buffer, u32* numbers, int width, int height,
                               int capacity) {
  const Slots slots(buffer, capacity);
  const int first = blockIdx.x * blockDim.x * 8 + threadIdx.x;
  int seen[8];
#pragma unroll
  for (int k = 0; k < 8; ++k)
    seen[k] = labels[min(first + k * int(blockDim.x), width * height - 1)];
#pragma unroll
  for (int k = 0; k < 8; ++k) {
    if (seen[k] != first + k * int(blockDim.x)) continue;
    const u32 slot = atomicAdd(slots.numbered(), 1u);
    numbers[seen[k]] = slot;
    if (slot < slots.count) slots.keys[slot] = seen[k] + 1;
  }
}
#endif
