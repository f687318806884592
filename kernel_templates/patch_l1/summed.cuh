// Sums commute: add up each pixel's differences over r first, and sum the window once.
// A block's tile includes its halo: one quad on either side, and three rows above and below.
// The SPLIT layers of a block share the repeats, which gives a small image enough threads.
#pragma once

#include "task.cuh"

// The distances of the quad `left` at x from `count` quads that are `shift` apart, from column
// `from` on, for ROWS rows at once so that their loads overlap.
__device__ inline void sum_strided(const Task& t, int x, int top, int from, int count,
                                   uint4 (&sums)[ROWS]) {
  int y[ROWS];
  u32 left[ROWS], right[ROWS];
#pragma unroll
  for (int j = 0; j < ROWS; ++j) {
    y[j] = clamp_to(top + j, 0, t.height - 1);
    left[j] = t.left.quad(x, y[j]);
    right[j] = t.right.quad(from, y[j]);
  }
#pragma unroll 1
  for (int r = 1; r <= count; ++r) {
    if (from + 4 > t.width) {
#pragma unroll
      for (int j = 0; j < ROWS; ++j) right[j] = t.right.clamp_quad(right[j], from, y[j]);
    }
#pragma unroll
    for (int j = 0; j < ROWS; ++j) {
      const u32 d = __vabsdiffu4(left[j], right[j]);
      sums[j] = make_uint4(__dp4a(d, 1u, sums[j].x), __dp4a(d, 1u << 8, sums[j].y),
                           __dp4a(d, 1u << 16, sums[j].z), __dp4a(d, 1u << 24, sums[j].w));
    }
    if (r == count) break;
    from += t.shift;
#pragma unroll
    for (int j = 0; j < ROWS; ++j) right[j] = t.right.quad(from, y[j]);
  }
}

// The same for a shift of 1 and one row. Here a word of `right` holds four values of r, so that one
// instruction takes four differences and adds them up. All four pixels go over the same columns.
// Pixel p should have started p later, which is put right at the two ends.
__device__ inline uint4 sum_swept(const Task& t, int x, int y, int from, int count) {
  const u32 left = t.left.quad(x, y);
  const int inside = clamp_to(t.width - from, 0, count);
  const u32 head = t.right.clamp_quad(t.right.quad(from, y), from, y);
  const u32 tail = t.right.clamp_quad(t.right.quad(from + count, y), from + count, y);
  const u32 rest = t.right.quad(from + inside / 4 * 4, y), in_rest = first_bytes(inside % 4);
  const int edge = t.right.at(t.width - 1, y);

  u32 spread[4], sums[4];
#pragma unroll
  for (int p = 0; p < 4; ++p) {
    spread[p] = __byte_perm(left, 0, 0x1111 * p);
    const auto distance = [&](u32 quad, u32 mask) {
      return __vsadu4(quad & mask, spread[p] & mask);
    };
    sums[p] = distance(rest, in_rest) + (count - inside) * __sad(edge, int(spread[p] & 0xff), 0u);
    if (p > 0) sums[p] += distance(tail, first_bytes(p)) - distance(head, first_bytes(p));
  }

  const int start = y * t.width + from;
  u32 low = t.right.word(start >> 2);
#pragma unroll kUnroll
  for (int k = 1; k <= inside / 4; ++k) {
    const u32 high = t.right.word((start >> 2) + k);
    const u32 quad = __funnelshift_r(low, high, 8 * u32(start));
#pragma unroll
    for (int p = 0; p < 4; ++p) sums[p] += __vsadu4(quad, spread[p]);
    low = high;
  }
  return make_uint4(sums[0], sums[1], sums[2], sums[3]);
}

// The sums of 7 columns round each of a quad's pixels. The neighbouring lanes have the rest.
__device__ inline uint4 sum_across(uint4 own) {
  const auto before = [](u32 value) { return __shfl_up_sync(kAllLanes, value, 1); };
  const auto after = [](u32 value) { return __shfl_down_sync(kAllLanes, value, 1); };
  const u32 first_two = own.x + own.y, last_two = own.z + own.w, all = first_two + last_two;
  return make_uint4(all + before(own.y + last_two), all + before(last_two) + after(own.x),
                    all + before(own.w) + after(first_two), all + after(first_two + own.z));
}

__device__ inline void summed(const Task& t) {
  constexpr int kTileRows = BLOCK_Y * ROWS;
  __shared__ uint4 across[SPLIT][kTileRows][BLOCK_X];
  const int lane = threadIdx.x, row = threadIdx.y * ROWS, layer = SPLIT > 1 ? threadIdx.z : 0;
  const int x = 4 * (int(blockIdx.x) * (BLOCK_X - 2) + lane - 1);
  const int top = int(blockIdx.y) * (kTileRows - 2 * kRadius) + row - kRadius;

  const int share = (t.repeat + SPLIT - 1) / SPLIT;
  const int count = clamp_to(t.repeat - layer * share, 0, share);
  const int from = x + layer * share * t.shift;
  if (t.shift == 1 && share > 4) {
#pragma unroll 1
    for (int j = 0; j < ROWS; ++j) {
      const int y = clamp_to(top + j, 0, t.height - 1);
      across[layer][row + j][lane] = sum_across(sum_swept(t, x, y, from, count));
    }
  } else {
    uint4 sums[ROWS] = {};
    sum_strided(t, x, top, from, count, sums);
#pragma unroll
    for (int j = 0; j < ROWS; ++j) across[layer][row + j][lane] = sum_across(sums[j]);
  }
  __syncthreads();

  const int rows = min(kTileRows - 2 * kRadius - row, t.height - (top + kRadius));
  if (layer > 0 || lane == 0 || lane == BLOCK_X - 1 || x >= t.width || rows <= 0) return;
  const auto line = [&](int j) {
    uint4 sum = across[0][row + j][lane];
#pragma unroll
    for (int z = 1; z < SPLIT; ++z) sum = sum + across[z][row + j][lane];
    return sum;
  };
  uint4 window{};
#pragma unroll
  for (int j = 0; j < kWindow - 1; ++j) window = window + line(j);
#pragma unroll 1
  for (int j = 0; j < min(rows, ROWS); ++j) {
    window = window + line(j + kWindow - 1);
    t.store(x, top + kRadius + j, window);
    window = window - line(j);
  }
}
