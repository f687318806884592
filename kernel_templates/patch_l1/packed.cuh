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

// One row's share of the windows of the quad at x, over all r.
__device__ inline uint4 row_windows(const Task& t, int x, int y) {
  u32 left[3], right[3];
  t.left.read_quads(x - 4, y, left);
  t.right.read_quads(x - 4, y, right);  // outside the loop, so that both are in flight together
  uint4 sums{};
#pragma unroll kUnroll
  for (int r = 0; r < t.repeat; ++r) {
    if (r > 0) {
      const int from = x - 4 + r * t.shift;
      t.right.read_quads(from, y, right);
      if (from + 12 > t.width) {
#pragma unroll
        for (int i = 0; i < 3; ++i) right[i] = t.right.clamp_quad(right[i], from + 4 * i, y);
      }
    }
    sums = add_row_windows(sums, __vabsdiffu4(left[0], right[0]), __vabsdiffu4(left[1], right[1]),
                           __vabsdiffu4(left[2], right[2]));
  }
  return sums;
}

__device__ inline void packed(const Task& t) {
  const int x = 4 * grid_x(), top = ROWS * grid_y();
  if (x >= t.width || top >= t.height) return;
  const int bottom = min(top + ROWS, t.height);

  uint4 rows[kWindow] = {}, window{};
#pragma unroll 1
  for (int y = top - 2 * kRadius; y < bottom; ++y) {
    const uint4 entering = row_windows(t, x, clamp_to(y + kRadius, 0, t.height - 1));
    window = window + entering - rows[0];
#pragma unroll
    for (int j = 0; j + 1 < kWindow; ++j) rows[j] = rows[j + 1];
    rows[kWindow - 1] = entering;
    if (y >= top) t.store(x, y, window);
  }
}
