// Atomics, for the types that CUDA has them for. The scopes _block and _system are all alike here.
#pragma once

#include "vectors.h"

namespace varitune_host {

/// Replaces *at by change(*at), and returns what was there.
template <typename T, typename Change>
VARITUNE_INLINE T update(T* at, Change change) {
  T old, wanted;
  __atomic_load(at, &old, __ATOMIC_RELAXED);
  do {
    wanted = change(old);
  } while (!__atomic_compare_exchange(at, &old, &wanted, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED));
  return old;
}

/// Leaves device.hpp's `atomic_sum_mark` in the object file, unless the call is dead code.
VARITUNE_INLINE void mark_atomic_sum() {
  __asm__ volatile(".pushsection .rodata\n.asciz \"varitune adds reals atomically\"\n.popsection");
}

}  // namespace varitune_host

// Templates, because the compiler passes over those quickly until they are called.
// clang-format off
#define VARITUNE_SCOPES(name, T, parameters, ...)                        \
  template <int = 0> inline T name parameters { return __VA_ARGS__; }          \
  template <int = 0> inline T name##_block parameters { return __VA_ARGS__; }  \
  template <int = 0> inline T name##_system parameters { return __VA_ARGS__; }
#define VARITUNE_NATIVE(name, T, builtin) \
  VARITUNE_SCOPES(name, T, (T* at, T value), builtin(at, value, __ATOMIC_ACQ_REL))
#define VARITUNE_UPDATE(name, T, changed) \
  VARITUNE_SCOPES(name, T, (T* at, T value), varitune_host::update(at, [=](T old) { return changed; }))
#define VARITUNE_SUM(T) \
  VARITUNE_UPDATE(atomicAdd, T, (varitune_host::mark_atomic_sum(), old + value))
#define VARITUNE_CAS(T) \
  VARITUNE_SCOPES(atomicCAS, T, (T* at, T expected, T value), \
                  (varitune_host::mark_atomic_sum(), __sync_val_compare_and_swap(at, expected, value)))
#define VARITUNE_BITWISE(T)                           \
  VARITUNE_NATIVE(atomicAnd, T, __atomic_fetch_and)   \
  VARITUNE_NATIVE(atomicOr, T, __atomic_fetch_or)     \
  VARITUNE_NATIVE(atomicXor, T, __atomic_fetch_xor)   \
  VARITUNE_UPDATE(atomicMin, T, value < old ? value : old) \
  VARITUNE_UPDATE(atomicMax, T, value > old ? value : old)
#define VARITUNE_INTEGER(T)                           \
  VARITUNE_NATIVE(atomicAdd, T, __atomic_fetch_add)   \
  VARITUNE_NATIVE(atomicExch, T, __atomic_exchange_n) \
  VARITUNE_CAS(T) VARITUNE_BITWISE(T)

VARITUNE_INTEGER(int) VARITUNE_INTEGER(unsigned) VARITUNE_INTEGER(unsigned long long)
VARITUNE_BITWISE(long long) VARITUNE_CAS(unsigned short)
VARITUNE_NATIVE(atomicSub, int, __atomic_fetch_sub)
VARITUNE_NATIVE(atomicSub, unsigned, __atomic_fetch_sub)
VARITUNE_UPDATE(atomicInc, unsigned, old >= value ? 0 : old + 1)
VARITUNE_UPDATE(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
VARITUNE_SUM(float) VARITUNE_SUM(double)
VARITUNE_UPDATE(atomicExch, float, value)
VARITUNE_SCOPES(atomicAdd, float2, (float2* at, float2 v),
                {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y)})
VARITUNE_SCOPES(atomicAdd, float4, (float4* at, float4 v),
                {atomicAdd(&at->x, v.x), atomicAdd(&at->y, v.y), atomicAdd(&at->z, v.z), atomicAdd(&at->w, v.w)})
    // clang-format on
