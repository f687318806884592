// The two places to which STAGING can send a part of a region.
#pragma once

#include "slots.cuh"

enum class Staging { global, shared };

constexpr int kThreads = BLOCK_X * BLOCK_Y;

__device__ inline int thread_in_block() { return threadIdx.y * BLOCK_X + threadIdx.x; }

// Some pixels of one region. Coordinates count from the block's corner, so 32 bits hold their sums.
struct Part {
  int label;
  u32 pixels, sum_x, sum_y;

  __device__ void operator+=(const Part& more) {
    pixels += more.pixels, sum_x += more.sum_x, sum_y += more.sum_y;
  }
};

struct GlobalSink {
  Slots slots;
  const u32* numbers;
  int x0, y0;

  __device__ void add(const Part& part) const {
    wait_for_earlier_launch();  // which clears the slots
    const u32 slot = Numbering::NUMBERING == Numbering::hash ? slots.find_or_claim(part.label)
                                                             : numbers[part.label];
    if (slot >= slots.count) return;
    u64* sums = slots.sums + 3 * u64(slot);
    atomicAdd(sums, u64(part.pixels));
    atomicAdd(sums + 1, part.sum_x + u64(part.pixels) * x0);
    atomicAdd(sums + 2, part.sum_y + u64(part.pixels) * y0);
  }
};

// A block's own sums. Lanes spread over COPIES of them, which share a bank unless PAD parts them.
struct Bins {
  static constexpr int kCount = 32;
  int labels[kCount];
  u32 sums[COPIES][3 * kCount + PAD];

  // Shared memory starts with whatever the last block left there.
  __device__ void clear() {
    if (thread_in_block() < kCount) labels[thread_in_block()] = kBackground;
    for (int k = thread_in_block(); k < COPIES * 3 * kCount; k += kThreads) {
      sums[k / (3 * kCount)][k % (3 * kCount)] = 0;
    }
  }

  // One thread for each bin: more would count it twice, and fewer would take longer.
  __device__ void flush(const GlobalSink& global) const {
    const int bin = thread_in_block();
    if (bin >= kCount || labels[bin] == kBackground) return;
    Part total{labels[bin]};
    for (const auto& copy : sums) {
      total.pixels += copy[3 * bin];
      total.sum_x += copy[3 * bin + 1];
      total.sum_y += copy[3 * bin + 2];
    }
    global.add(total);
  }
};

// A label whose bin is taken goes straight to global memory, so any number of regions works.
struct SharedSink {
  Bins& bins;
  const GlobalSink& overflow;

  __device__ void add(const Part& part) const {
    const u32 bin = __umulhi(part.label * 0x9e3779b1u, Bins::kCount);
    const int owner = atomicCAS(&bins.labels[bin], kBackground, part.label);
    if (owner != kBackground && owner != part.label) return overflow.add(part);
    u32* sums = &bins.sums[thread_in_block() % COPIES][3 * bin];
    atomicAdd(sums, part.pixels);
    atomicAdd(sums + 1, part.sum_x);
    atomicAdd(sums + 2, part.sum_y);
  }
};
