// Puts the slots in label order. A region's row is the number of smaller labels, so there is no
// need to sort.
#pragma once

#include "slots.cuh"

__device__ inline u32 count_earlier(uint4 keys, u32 key) {
  return (keys.x > key) + (keys.y > key) + (keys.z > key) + (keys.w > key);
}

// Each of some lanes takes its share of `count` keys, a multiple of 4, and all get the sum.
template <int kLanes>
__device__ inline u32 count_earlier(const u32* keys, u32 count, u32 key) {
  u32 earlier = 0;
#pragma unroll 4
  for (u32 i = threadIdx.x % kLanes; i < count / 4; i += kLanes)
    earlier += count_earlier(reinterpret_cast<const uint4*>(keys)[i], key);
  return sum_over_lanes<kLanes>(earlier);
}

// One of the four values of a slot's row.
__device__ inline u64 table_value(const Slots& slots, u32 slot, u32 column) {
  return column == 0 ? ~slots.keys[slot] : slots.sums[3 * u64(slot) + column - 1];
}

// A warp for each slot goes over all the keys. No load waits for another, which is what counts
// while they are few.
__device__ inline void write_by_slot(const Slots& slots, int* count, u64* table, int capacity) {
  const u32 slot = grid_x() / 32, lane = threadIdx.x % 32;
  wait_for_earlier_launch();
  const u32 key = slots.keys[slot];
  const u64 value = table_value(slots, slot, lane % 4);
  const u32 rank = count_earlier<32>(slots.keys, slots.count, key);
  if (key != 0 && rank < u32(capacity) && lane < 4) table[4 * rank + lane] = value;
  if (slot > 0) return;
  const u32 used = count_earlier<32>(slots.keys, slots.count, 0);
  if (lane == 0) *count = used;
}

// The regions within a block's range of labels, and the number of those before it.
struct Share {
  static constexpr u32 kRoom = 2048;
  alignas(16) u32 keys[kRoom];
  u32 slots[kRoom], count, earlier;

  // The range has the `span` keys from `least` on. Every block reads every key, so each
  // instruction here counts.
  __device__ void gather(const Slots& all, u32 least, u32 span) {
    constexpr u32 kInFlight = 4;
    u32 sum = 0;
#pragma unroll 1
    for (u32 start = threadIdx.x; start < all.count / 4; start += kInFlight * blockDim.x) {
      uint4 fours[kInFlight];
#pragma unroll
      for (u32 k = 0, i = start; k < kInFlight; ++k, i += blockDim.x)
        fours[k] = i < all.count / 4 ? reinterpret_cast<const uint4*>(all.keys)[i] : uint4{};
#pragma unroll
      for (u32 k = 0; k < kInFlight; ++k) {
        const u32 four[4] = {fours[k].x, fours[k].y, fours[k].z, fours[k].w};
        sum += count_earlier(fours[k], least + span - 1);
        if (min(min(four[0] - least, four[1] - least), min(four[2] - least, four[3] - least)) >=
            span)
          continue;
#pragma unroll
        for (u32 j = 0; j < 4; ++j) {
          if (four[j] - least < span) add(four[j], 4 * (start + k * blockDim.x) + j);
        }
      }
    }
    sum = sum_over_lanes<32>(sum);
    if (threadIdx.x % 32 == 0) atomicAdd(&earlier, sum);
  }

  __device__ void add(u32 key, u32 slot) {
    const u32 place = atomicAdd(&count, 1u);
    if (place < kRoom) keys[place] = key, slots[place] = slot;
  }
};

// Each block takes a range of labels, counts those before it, and ranks its own.
__device__ inline void write_by_range(const Slots& slots, int* count, u64* table, int pixels,
                                      int capacity) {
  __shared__ Share share;
  const u32 span = (pixels - 1) / gridDim.x + 1, least = 0 - (blockIdx.x + 1) * span;
  if (threadIdx.x == 0) share.count = share.earlier = 0;
  for (u32 k = threadIdx.x; k < Share::kRoom; k += blockDim.x) share.keys[k] = 0;
  __syncthreads();
  wait_for_earlier_launch();
  share.gather(slots, least, span);
  __syncthreads();
  if (threadIdx.x == 0 && blockIdx.x == gridDim.x - 1) *count = share.earlier + share.count;

  const auto write_rows = [&](const u32* keys, u32 rivals, u32 earlier, auto slot_of) {
    for (u32 start = threadIdx.x / 32 * 8; start < rivals; start += blockDim.x / 4) {
      const u32 k = start + threadIdx.x % 32 / 4, column = threadIdx.x % 4;  // four lanes to a row
      const u32 key = k < rivals ? keys[k] : 0;
      const bool is_own = key - least < span;
      const u64 value = is_own ? table_value(slots, slot_of(k), column) : 0;
      if (!__any_sync(kAllLanes, is_own)) continue;
      const u32 rank = earlier + count_earlier<4>(keys, rivals, key);
      if (is_own && rank < u32(capacity)) table[4 * u64(rank) + column] = value;
    }
  };
  if (share.count <= Share::kRoom) {
    write_rows(share.keys, (share.count + 3) / 4 * 4, share.earlier,
               [&](u32 k) { return share.slots[k]; });
  } else {  // too many crowd into the range, so they are ranked among all the slots
    write_rows(slots.keys, slots.count, 0, [](u32 k) { return k; });
  }
}

__global__ void write_table(u64* buffer, int* count, u64* table, int width, int height,
                            int capacity, bool has_warp_per_slot) {
  const Slots slots(buffer, capacity);
  let_next_launch_start();
  if (has_warp_per_slot) {
    write_by_slot(slots, count, table, capacity);
  } else {
    write_by_range(slots, count, table, width * height, capacity);
  }
}
