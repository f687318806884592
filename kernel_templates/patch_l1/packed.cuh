// Four pixels to an instruction, and a running sum down the rows. No shared memory, no barrier.
#pragma once

#include "task.cuh"

// From the differences in 12 columns, the sums of 7 that are centred on the middle four.
__device__ inline uint4 add_row_windows(uint4 sums, u32 before, u32 middle, u32 after) {
  const u32 all = __dp4a(middle, kEachByte, 0u);
  return make_uint4(__dp4a(before, 0x01010100u, sums.x + all),
                    __dp4a(before, 0x01010000u, __dp4a(after, 0x00000001u, sums.y + all)),
                    __dp4a(before, 0x01000000u, __dp4a(after, 0x00000101u, sums.z + all)),
                    __dp4a(after, 0x00010101u, sums.w + all));
}

__device__ inline void packed(const Task& t) {
  constexpr int kRowsRead = ROWS + 2 * kRadius;
  const int x = quad_column(), top = ROWS * grid_y();

  uint4 windows[ROWS] = {};
  t.for_each_difference<kRowsRead>(x, top - kRadius, 0, t.repeat, [&](const u32* differences) {
    uint4 running{};  // a window is the running sum after its last row, less that before its first
#pragma unroll
    for (int j = 0; j < kRowsRead; ++j) {
      if (j < ROWS) windows[j] = windows[j] - running;
      const u32 own = differences[j];
      running = add_row_windows(running, from_lane_before(own), own, from_lane_after(own));
      if (j >= 2 * kRadius) windows[j - 2 * kRadius] = windows[j - 2 * kRadius] + running;
    }
  });

  if (is_halo_lane() || x >= t.width) return;
  if (t.is_inner_box(x, top, ROWS)) {
#pragma unroll
    for (int j = 0; j < ROWS; ++j) t.store_inner(x, top + j, windows[j]);
  } else {
#pragma unroll
    for (int j = 0; j < ROWS; ++j) t.store(x, top + j, windows[j]);
  }
}
