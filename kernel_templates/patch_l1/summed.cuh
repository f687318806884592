// Sums commute: add up each pixel's differences over r first, and sum the window once.
// A block's tile includes its halo: one quad on either side, and three rows above and below.
// The SPLIT layers of a block share the repeats, which gives a small image enough threads.
#pragma once

#include "task.cuh"

// Weights for __dp4a that pick a quad's first 0 to 3 pixels.
__device__ inline u32 first_bytes(int count) { return kEachByte & ((1u << (8 * count)) - 1); }

// Adds each byte of `quad` to its own sum.
__device__ inline uint4 add_bytes(uint4 sums, u32 quad) {
  return make_uint4(__dp4a(quad, 1u, sums.x), __dp4a(quad, 1u << 8, sums.y),
                    __dp4a(quad, 1u << 16, sums.z), __dp4a(quad, 1u << 24, sums.w));
}

// A quad's four pixels, each in all the bytes of a word, to be held against four pixels at once.
struct Spread {
  u32 words[4];

  __device__ explicit Spread(u32 quad) {
#pragma unroll
    for (int p = 0; p < 4; ++p) words[p] = __byte_perm(quad, 0, 0x1111 * p);
  }

  __device__ u32 add_one(int p, u32 sum, u32 quad, u32 picked) const {
    return __dp4a(__vabsdiffu4(quad, words[p]), picked, sum);
  }

  // Adds each pixel's distances from the picked pixels of `quad`.
  __device__ uint4 add(uint4 sums, u32 quad, u32 picked) const {
    return make_uint4(add_one(0, sums.x, quad, picked), add_one(1, sums.y, quad, picked),
                      add_one(2, sums.z, quad, picked), add_one(3, sums.w, quad, picked));
  }

  // The distances of pixel p from the first p pixels of `quad`.
  __device__ uint4 staggered(u32 quad) const {
    return make_uint4(0, add_one(1, 0, quad, first_bytes(1)), add_one(2, 0, quad, first_bytes(2)),
                      add_one(3, 0, quad, first_bytes(3)));
  }
};

// The distances of the quad at x from the `count` quads of `right` that start at column `from`, one
// column apart. A word of `right` holds four values of r, so two instructions take four differences
// and add them up. All four pixels go over the same aligned words, and the two ends are put right
// apart from that. Columns past the edge are all alike, and take one product.
__device__ inline uint4 sum_swept(const Task& t, int x, int y, int from, int count) {
  const Spread left(t.left.quad(x, y));
  const u32 head = t.right.clamped_quad(from, y), tail = t.right.clamped_quad(from + count, y);
  uint4 sums = left.staggered(tail) - left.staggered(head);  // pixel p starts and ends p later

  const u32 inside = clamp_to(t.width - from, 0, count), beyond = count - inside;
  if (beyond > 0) {
    const uint4 edge = left.add({}, tail, first_bytes(1));
    sums = sums + make_uint4(beyond * edge.x, beyond * edge.y, beyond * edge.z, beyond * edge.w);
  }
  const u32 begin = y * t.width + from, end = begin + inside;
  if ((begin | end) % 4 != 0) {
    sums = left.add(sums, t.right.word(end / 4), first_bytes(end % 4)) -
           left.add({}, t.right.word(begin / 4), first_bytes(begin % 4));
  }

  const u32* word = reinterpret_cast<const u32*>(t.right.pixels) + begin / 4;
#pragma unroll kUnroll
  for (int words = end / 4 - begin / 4; words > 0; --words, ++word) {
    sums = left.add(sums, load<kStaging == Staging::readonly>(word), kEachByte);
  }
  return sums;
}

// The sums of 7 columns round each of a quad's pixels. The neighbouring lanes have the rest.
__device__ inline uint4 sum_across(uint4 own) {
  const u32 first_two = own.x + own.y, last_two = own.z + own.w, all = first_two + last_two;
  return make_uint4(all + from_lane_before(own.y + last_two),
                    all + from_lane_before(last_two) + from_lane_after(own.x),
                    all + from_lane_before(own.w) + from_lane_after(first_two),
                    all + from_lane_after(first_two + own.z));
}

__device__ inline void summed(const Task& t) {
  constexpr int kTileRows = BLOCK_Y * ROWS;
  __shared__ uint4 across[SPLIT][kTileRows][BLOCK_X];
  const int lane = threadIdx.x, row = threadIdx.y * ROWS, layer = SPLIT > 1 ? threadIdx.z : 0;
  const int x = quad_column();
  const int top = int(blockIdx.y) * (kTileRows - 2 * kRadius) + row - kRadius;

  const int share = (t.repeat + SPLIT - 1) / SPLIT;
  const int count = clamp_to(t.repeat - layer * share, 0, share);
  const int first = layer * share;
  if (t.shift == 1 && share > 4) {
#pragma unroll 2
    for (int j = 0; j < ROWS; ++j) {
      const int y = clamp_to(top + j, 0, t.height - 1);
      across[layer][row + j][lane] = sum_across(sum_swept(t, x, y, max(x, 0) + first, count));
    }
  } else {
    uint4 sums[ROWS] = {};
    t.for_each_difference<ROWS>(x, top, first, count, [&](const u32* differences) {
#pragma unroll
      for (int j = 0; j < ROWS; ++j) sums[j] = add_bytes(sums[j], differences[j]);
    });
#pragma unroll
    for (int j = 0; j < ROWS; ++j) across[layer][row + j][lane] = sum_across(sums[j]);
  }
  __syncthreads();

  const int rows = min(kTileRows - 2 * kRadius - row, t.height - (top + kRadius));
  if (layer > 0 || is_halo_lane() || x >= t.width || rows <= 0) return;
  const auto line = [&](int j) {
    uint4 sum = across[0][row + j][lane];
#pragma unroll
    for (int z = 1; z < SPLIT; ++z) sum = sum + across[z][row + j][lane];
    return sum;
  };
  const bool inner = t.is_inner_box(x, top + kRadius, ROWS);
  uint4 window{};
#pragma unroll
  for (int j = 0; j < kWindow - 1; ++j) window = window + line(j);
#pragma unroll 1
  for (int j = 0; j < min(rows, ROWS); ++j) {
    window = window + line(j + kWindow - 1);
    if (inner) {
      t.store_inner(x, top + kRadius + j, window);
    } else {
      t.store(x, top + kRadius + j, window);
    }
    window = window - line(j);
  }
}
