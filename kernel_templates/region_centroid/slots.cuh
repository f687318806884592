// Each region's sums gather in a slot in global memory. NUMBERING says how a label finds its slot.
#pragma once

#include "../common.cuh"
#include "../overlap.cuh"

enum class Numbering { pass, hash };

constexpr int kBackground = -1;

// The sum over each group of `kLanes` lanes, which all of them get.
template <int kLanes>
__device__ inline u32 sum_over_lanes(u32 value) {
  int step = 1;
#if __CUDA_ARCH__ >= 800
  if (kLanes == 32) value = __reduce_add_sync(kAllLanes, value), step = 32;
#endif
  for (; step < kLanes; step *= 2) value += __shfl_xor_sync(kAllLanes, value, step);
  return value;
}

// A view of the scratch buffer, which starts as zeros: the keys, the sums, and a counter.
struct Slots {
  u32 count;  // twice the capacity, rounded up to a multiple of 4
  u32* keys;  // ~label, so a free slot has the background's, and a lesser label a greater key
  u64* sums;  // three for each slot

  __device__ Slots(u64* buffer, int capacity)
      : count((capacity + 1) / 2 * 4),
        keys(reinterpret_cast<u32*>(buffer)),
        sums(buffer + count / 2) {}

  __device__ u32* numbered() const { return reinterpret_cast<u32*>(sums + 3 * u64(count)); }

  // Passes over some slots that other labels have, in one trip to L2. Slot by slot, the longest
  // chain of trips would keep the whole launch waiting.
  __device__ u32 next_candidate(u32 slot, u32 key) const {
    constexpr u32 kAhead = 8;
    u32 next = min(slot + kAhead + 1, count);
#pragma unroll
    for (u32 k = kAhead; k > 0; --k) {
      const u32 place = min(slot + k, count - 1), found = __ldcg(keys + place);
      if (found == 0 || found == key) next = place;
    }
    return next;
  }

  // Open addressing: whoever meets a label first claims a slot for it. Gives `count` when full.
  __device__ u32 find_or_claim(int label) const {
    const u32 key = ~label;
    u32 slot = __umulhi(random_bits(0, key), count);
#pragma unroll 1
    for (u32 passed = 0; passed < count;) {
      const u32 found = atomicCAS(keys + slot, 0u, key);
      if (found == 0 || found == key) return slot;
      const u32 next = next_candidate(slot, key);
      passed += next - slot;
      slot = next == count ? 0 : next;
    }
    return count;
  }
};

// A `clear` step cannot overlap, and this can. It lets `accumulate` start only once all earlier
// work has ended, so the labels can be read at once.
__global__ void clear_slots(u64* buffer, int words) {
  wait_for_earlier_launch();
  let_next_launch_start();
  for (int i = grid_x(); i < words; i += gridDim.x * blockDim.x) buffer[i] = 0;
}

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
    if (slot < slots.count) slots.keys[slot] = ~seen[k];
  }
}
#endif
