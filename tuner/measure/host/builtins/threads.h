// Indices, barriers, and what the lanes of a warp do together.
#pragma once

#include "vectors.h"

static __thread uint3 threadIdx{1, 1, 1}, blockIdx{1, 1, 1};
static __thread dim3 blockDim, gridDim;
constexpr int warpSize = varitune_host::warp_size;

namespace varitune_host {

VARITUNE_INLINE int lane() { return block.rank % warp_size; }

/// Other threads of the block run meanwhile.
__attribute__((noinline)) inline const Meeting& wait(Wait kind, u32 mask, u64 value, Site site) {
  const uint3 index = threadIdx;
  asm volatile("" ::: "memory");
  const Meeting* meeting = block.wait(kind, mask, value, site);
  threadIdx = index;
  return *meeting;
}

template <typename T>
VARITUNE_INLINE const Meeting& exchange(u32 mask, T value, Site site) {
  static_assert(sizeof(T) <= sizeof(u64), "a warp exchanges at most 8 bytes at a time");
  return wait(Wait::warp, mask, bits<u64>(value), site);
}

template <typename T>
VARITUNE_INLINE T shuffle(u32 mask, T value, int source, Site site) {
  return bits<T>(exchange(mask, value, site).values[source]);
}

inline u32 lanes_with(const Meeting& meeting, u64 value) {
  u32 found = 0;
  for (u32 i = 0; i < warp_size; ++i) found |= u32{meeting.values[i] == value} << i;
  return found & meeting.lanes;
}

template <typename T, typename Combine>
T reduce(u32 mask, T value, Site site, Combine combine) {
  const Meeting& meeting = exchange(mask, value, site);
  for (u32 rest = meeting.lanes & ~(1u << lane()); rest != 0; rest &= rest - 1) {
    value = combine(value, static_cast<T>(meeting.values[__builtin_ctz(rest)]));
  }
  return value;
}

inline const Meeting& barrier(bool vote, Site site) { return wait(Wait::barrier, 0, vote, site); }

}  // namespace varitune_host

inline void __syncthreads(VARITUNE_SITE) { varitune_host::barrier(false, site); }
inline int __syncthreads_count(int vote, VARITUNE_SITE) {
  return varitune_host::barrier(vote, site).votes;
}
inline int __syncthreads_or(int vote, VARITUNE_SITE) { return __syncthreads_count(vote, site) > 0; }
inline int __syncthreads_and(int vote, VARITUNE_SITE) { return !__syncthreads_or(!vote, site); }

inline void __threadfence_block() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
inline void __threadfence_system() { __threadfence(); }
inline void __nanosleep(unsigned, VARITUNE_SITE) {
  varitune_host::wait(varitune_host::Wait::turn, 0, 0, site);
}

inline void __syncwarp(unsigned mask = ~0u, VARITUNE_SITE) {
  varitune_host::exchange(mask, 0, site);
}
inline unsigned __activemask(VARITUNE_SITE) {
  return varitune_host::wait(varitune_host::Wait::active, 0, 0, site).lanes;
}

inline unsigned __ballot_sync(unsigned mask, int vote, VARITUNE_SITE) {
  return lanes_with(varitune_host::exchange(mask, vote != 0, site), 1);
}
inline int __any_sync(unsigned mask, int vote, VARITUNE_SITE) {
  return __ballot_sync(mask, vote, site) != 0;
}
inline int __all_sync(unsigned mask, int vote, VARITUNE_SITE) {
  return !__any_sync(mask, !vote, site);
}

template <typename T>
unsigned __match_any_sync(unsigned mask, T value, VARITUNE_SITE) {
  return lanes_with(varitune_host::exchange(mask, value, site),
                    varitune_host::bits<varitune_host::u64>(value));
}
template <typename T>
unsigned __match_all_sync(unsigned mask, T value, int* all_equal, VARITUNE_SITE) {
  const varitune_host::Meeting& meeting = varitune_host::exchange(mask, value, site);
  *all_equal = lanes_with(meeting, meeting.values[varitune_host::lane()]) == meeting.lanes;
  return *all_equal ? mask : 0;
}
inline int __uni_sync(unsigned mask, int vote, VARITUNE_SITE) {
  int all_equal;
  __match_all_sync(mask, vote != 0, &all_equal, site);
  return all_equal;
}

template <typename T>
T __shfl_sync(unsigned mask, T value, int source, int width = warpSize, VARITUNE_SITE) {
  const int first = varitune_host::lane() & -width;
  return varitune_host::shuffle(mask, value, (first | (source & (width - 1))) & 31, site);
}
template <typename T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize, VARITUNE_SITE) {
  const int lane = varitune_host::lane(), source = lane - (delta & 31);
  return varitune_host::shuffle(mask, value, source < (lane & -width) ? lane : source, site);
}
template <typename T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize, VARITUNE_SITE) {
  const int lane = varitune_host::lane(), source = lane + (delta & 31);
  const int last = (lane | (width - 1)) & 31;
  return varitune_host::shuffle(mask, value, source > last ? lane : source, site);
}
template <typename T>
T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize, VARITUNE_SITE) {
  const int lane = varitune_host::lane(), source = lane ^ (flip & 31);
  return varitune_host::shuffle(mask, value, source > (lane | (width - 1)) ? lane : source, site);
}

#define VARITUNE_REDUCE(name, T, combined)                                              \
  template <int = 0>                                                                    \
  T __reduce_##name##_sync(unsigned mask, T value, VARITUNE_SITE) {                     \
    return varitune_host::reduce(mask, value, site, [](T a, T b) { return combined; }); \
  }
// clang-format off
VARITUNE_REDUCE(add, int, a + b)          VARITUNE_REDUCE(add, unsigned, a + b)
VARITUNE_REDUCE(min, int, a < b ? a : b)  VARITUNE_REDUCE(min, unsigned, a < b ? a : b)
VARITUNE_REDUCE(max, int, a < b ? b : a)  VARITUNE_REDUCE(max, unsigned, a < b ? b : a)
VARITUNE_REDUCE(and, unsigned, a & b)     VARITUNE_REDUCE(or, unsigned, a | b)
VARITUNE_REDUCE(xor, unsigned, a ^ b)
    // clang-format on
