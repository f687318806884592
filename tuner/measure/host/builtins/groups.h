// Stands in for <cooperative_groups.h>: the block, tiles of a warp, and the grid's indices.
#pragma once

#include "threads.h"

namespace cooperative_groups {

struct thread_block {
  static void sync(VARITUNE_SITE) { __syncthreads(site); }
  static unsigned thread_rank() { return varitune_host::block.rank; }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

struct grid_group {
  using Count = unsigned long long;

  template <bool Supported = false>
  static void sync() {
    static_assert(Supported,
                  "the host device does not support a grid-wide sync; tune this kernel on a GPU");
  }
  static Count block_rank() {
    return (Count{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  }
  static Count num_blocks() { return Count{gridDim.x} * gridDim.y * gridDim.z; }
  static Count thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
  static Count num_threads() { return num_blocks() * thread_block::size(); }
  static Count size() { return num_threads(); }
};

template <unsigned Size, typename Parent = void>
class thread_block_tile {
  static_assert(Size <= 32,
                "the host device does not support tiles beyond a warp; tune this kernel on a GPU");

 public:
  thread_block_tile(unsigned rank, unsigned count) : rank_(rank), count_(count) {}

  static unsigned thread_rank() { return varitune_host::lane() % Size; }
  static constexpr unsigned num_threads() { return Size; }
  static constexpr unsigned size() { return Size; }
  unsigned meta_group_rank() const { return rank_; }
  unsigned meta_group_size() const { return count_; }

  static void sync(VARITUNE_SITE) { __syncwarp(mask(), site); }
  static int any(int vote, VARITUNE_SITE) { return __any_sync(mask(), vote, site); }
  static int all(int vote, VARITUNE_SITE) { return __all_sync(mask(), vote, site); }
  static unsigned ballot(int vote, VARITUNE_SITE) {
    return __ballot_sync(mask(), vote, site) >> first();
  }
  template <typename T>
  static unsigned match_any(T value, VARITUNE_SITE) {
    return __match_any_sync(mask(), value, site) >> first();
  }
#define VARITUNE_TILE_SHUFFLE(name)                           \
  template <typename T>                                       \
  static T name(T value, unsigned lanes, VARITUNE_SITE) {     \
    return __##name##_sync(mask(), value, lanes, Size, site); \
  }
  VARITUNE_TILE_SHUFFLE(shfl)
  VARITUNE_TILE_SHUFFLE(shfl_up)
  VARITUNE_TILE_SHUFFLE(shfl_down)
  VARITUNE_TILE_SHUFFLE(shfl_xor)

 private:
  static unsigned first() { return varitune_host::lane() - thread_rank(); }
  static unsigned mask() { return ~0u >> (32 - Size) << first(); }

  unsigned rank_, count_;
};

inline thread_block this_thread_block() { return {}; }
inline grid_group this_grid() { return {}; }

template <unsigned Size, typename Parent>
thread_block_tile<Size> tiled_partition(const Parent& parent) {
  return {parent.thread_rank() / Size, (parent.size() + Size - 1) / Size};
}

template <typename Group>
void sync(const Group& group, VARITUNE_SITE) {
  if constexpr (varitune_host::same<Group, grid_group>) {
    group.sync();
  } else {
    group.sync(site);
  }
}

// clang-format off
template <typename T> struct plus { T operator()(T a, T b) const { return a + b; } };
template <typename T> struct less { T operator()(T a, T b) const { return b < a ? b : a; } };
template <typename T> struct greater { T operator()(T a, T b) const { return a < b ? b : a; } };
template <typename T> struct bit_and { T operator()(T a, T b) const { return a & b; } };
template <typename T> struct bit_or { T operator()(T a, T b) const { return a | b; } };
template <typename T> struct bit_xor { T operator()(T a, T b) const { return a ^ b; } };
// clang-format on

template <unsigned Size, typename T, typename Combine>
T reduce(const thread_block_tile<Size>& tile, T value, Combine combine, VARITUNE_SITE) {
  for (unsigned step = Size / 2; step > 0; step /= 2) {
    value = combine(value, tile.shfl_xor(value, step, site));
  }
  return value;
}

}  // namespace cooperative_groups
