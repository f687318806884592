// CUDA's keywords, and the little of the C library that a kernel has without an #include.
// These headers are parsed for every variant, so they include nothing of the system's.
#pragma once

#include "abi.h"

#define __VARITUNE_HOST__ 1

#define __host__
#define __device__
#define __global__
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__ inline
#define __inline_hint__ inline
#define __maxnreg__(...)
#define __cluster_dims__(...)
#define __align__(...) __attribute__((aligned(__VA_ARGS__)))
#define __builtin_align__(...) __align__(__VA_ARGS__)
// Empty, so that the system's __attribute__((__noinline__)) stays valid.
#define __noinline__

// A core runs one block at a time. `used` keeps the compiler from assuming that it starts as zero.
#define __shared__ thread_local __attribute__((used))

// CUDA takes `__shared__ alignas(16) float x[]`, where C++ takes only a GNU attribute.
#define alignas(...) __align__(::varitune_host::alignment<__VA_ARGS__>())

#ifdef __clang__
#define __launch_bounds__(...)
#else
// The bound may depend on template parameters, so only an attribute can carry it. This one puts
// that many no-ops in front of the function, where they never run and the object file shows them.
#define __launch_bounds__(...)                                                        \
  __attribute__((noipa, patchable_function_entry(::varitune_host::bound(__VA_ARGS__), \
                                                 ::varitune_host::bound(__VA_ARGS__))))
#define __builtin_assume(condition) ((void)0)
#endif

#define VARITUNE_INLINE inline __attribute__((always_inline))
#define VARITUNE_SITE ::varitune_host::Site site = ::varitune_host::here()

using size_t = decltype(sizeof 0);
using ptrdiff_t = __PTRDIFF_TYPE__;
#ifndef NULL
#define NULL __null
#endif

extern "C" {
int printf(const char*, ...);
void* malloc(size_t) noexcept;
void free(void*) noexcept;
void* memcpy(void*, const void*, size_t) noexcept;
void* memset(void*, int, size_t) noexcept;
}

namespace varitune_host {

template <u64 Bytes>
constexpr u64 alignment() {
  return Bytes;
}
template <typename T>
constexpr u64 alignment() {
  return alignof(T);
}

constexpr int bound(int threads, int = 0, int = 0) { return threads; }

constexpr Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
  return {file, line};
}

template <typename A, typename B>
constexpr bool same = false;
template <typename A>
constexpr bool same<A, A> = true;

/// The low bytes of `from`, widened with zeros where To is larger.
template <typename To, typename From>
VARITUNE_INLINE To bits(From from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
  return to;
}

// A value other than zero puts a variable in .tdata, away from shared memory in .tbss.
static __thread Block block{1};

[[noreturn]] inline void fail(Failure failure, const char* detail, Site site) {
  block.fail(failure, detail, site);
  __builtin_unreachable();
}

}  // namespace varitune_host

[[noreturn]] inline void __trap(VARITUNE_SITE) {
  varitune_host::fail(varitune_host::Failure::trap, "", site);
}
[[noreturn]] inline void __brkpt(VARITUNE_SITE) { __trap(site); }

#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...)                                                                         \
  ((__VA_ARGS__) ? (void)0                                                                  \
                 : ::varitune_host::fail(::varitune_host::Failure::assertion, #__VA_ARGS__, \
                                         {__FILE__, __LINE__}))
#endif

extern "C" long clock() noexcept;
/// Nanoseconds of processor time: the cycles of a 1 GHz GPU.
inline long long clock64() { return 1000ll * clock(); }

// Cache hints mean nothing here.
#define VARITUNE_LOAD(name)               \
  template <typename T>                   \
  VARITUNE_INLINE T name(const T* from) { \
    return *from;                         \
  }
#define VARITUNE_STORE(name)                      \
  template <typename T, typename Value>           \
  VARITUNE_INLINE void name(T* to, Value value) { \
    *to = value;                                  \
  }
// clang-format off
VARITUNE_LOAD(__ldg) VARITUNE_LOAD(__ldca) VARITUNE_LOAD(__ldcg)
VARITUNE_LOAD(__ldcs) VARITUNE_LOAD(__ldlu) VARITUNE_LOAD(__ldcv)
VARITUNE_STORE(__stwb) VARITUNE_STORE(__stcg) VARITUNE_STORE(__stcs) VARITUNE_STORE(__stwt)
    // clang-format on
