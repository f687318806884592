// Integer intrinsics, and those that work on the bytes or halves of a word.
#pragma once

#include "vectors.h"

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clzll(long long x) { return x == 0 ? 64 : __builtin_clzll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }

inline unsigned long long __brevll(unsigned long long x) {
  x = (x >> 1 & 0x5555555555555555) | (x & 0x5555555555555555) << 1;
  x = (x >> 2 & 0x3333333333333333) | (x & 0x3333333333333333) << 2;
  x = (x >> 4 & 0x0F0F0F0F0F0F0F0F) | (x & 0x0F0F0F0F0F0F0F0F) << 4;
  return __builtin_bswap64(x);
}
inline unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

inline unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (offset == 0) return mask >> base & 1 ? base : ~0u;
  const int step = offset > 0 ? 1 : -1;
  for (unsigned bit = base; bit < 32; bit += step) {
    if ((mask >> bit & 1) && (offset -= step) == 0) return bit;
  }
  return ~0u;
}

inline int __mul24(int a, int b) { return (a * 256 >> 8) * (b * 256 >> 8); }
inline unsigned __umul24(unsigned a, unsigned b) { return (a & 0xFFFFFF) * (b & 0xFFFFFF); }
inline int __mulhi(int a, int b) { return 1ll * a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128_t{a} * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return __uint128_t{a} * b >> 64;
}
inline int __hadd(int a, int b) { return (0ll + a + b) >> 1; }
inline int __rhadd(int a, int b) { return (1ll + a + b) >> 1; }
inline unsigned __uhadd(unsigned a, unsigned b) { return (0ull + a + b) >> 1; }
inline unsigned __urhadd(unsigned a, unsigned b) { return (1ull + a + b) >> 1; }
inline unsigned __sad(int a, int b, unsigned sum) { return sum + (a < b ? b - a : a - b); }
inline unsigned __usad(unsigned a, unsigned b, unsigned sum) {
  return sum + (a < b ? b - a : a - b);
}

namespace varitune_host {

VARITUNE_INLINE u64 pair(u32 low, u32 high) { return u64{high} << 32 | low; }

/// The i-th T of a word.
template <typename T>
VARITUNE_INLINE int part(u32 word, int i) {
  return static_cast<T>(word >> 8 * sizeof(T) * i);
}

template <typename T>
VARITUNE_INLINE int saturate(int x) {
  constexpr int span = 1 << 8 * sizeof(T), low = T(-1) < 0 ? -span / 2 : 0;
  return x < low ? low : x >= low + span ? low + span - 1 : x;
}

template <typename T, typename Operation>
VARITUNE_INLINE u32 each_part(u32 a, u32 b, Operation operation) {
  constexpr u32 width = 8 * sizeof(T), ones = (1u << width) - 1;
  u32 result = 0;
#pragma GCC unroll 4
  for (u32 i = 0; i < 32 / width; ++i) {
    result |= (operation(part<T>(a, i), part<T>(b, i)) & ones) << width * i;
  }
  return result;
}

template <typename A, typename B>
VARITUNE_INLINE u32 dot(u32 a, u32 b, u32 sum) {
#pragma GCC unroll 4
  for (u32 i = 0; i < 4 / sizeof(A); ++i) sum += part<A>(a, i) * part<B>(b, i);
  return sum;
}

}  // namespace varitune_host

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const unsigned long long bytes = varitune_host::pair(low, high);
  const auto pick = [=](int i) { return (bytes >> 8 * (selector >> 4 * i & 7) & 0xFF) << 8 * i; };
  return pick(0) | pick(1) | pick(2) | pick(3);
}

inline unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return varitune_host::pair(low, high) << (shift < 32 ? shift : 32) >> 32;
}
inline unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return varitune_host::pair(low, high) >> (shift < 32 ? shift : 32);
}
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift & 31);
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift & 31);
}

// clang-format off
#define VARITUNE_DOT(name, A, B, shift, Sum, PackedA, PackedB)                                \
  template <int = 0> inline Sum name(Sum a, Sum b, Sum sum) {                                 \
    return varitune_host::dot<A, B>(a, b >> shift, sum);                                      \
  }                                                                                           \
  template <int = 0> inline Sum name(PackedA a, PackedB b, Sum sum) {                         \
    return name(varitune_host::bits<Sum>(a), varitune_host::bits<Sum>(b), sum);               \
  }
VARITUNE_DOT(__dp4a, signed char, signed char, 0, int, char4, char4)
VARITUNE_DOT(__dp4a, unsigned char, unsigned char, 0, unsigned, uchar4, uchar4)
VARITUNE_DOT(__dp2a_lo, short, signed char, 0, int, short2, char4)
VARITUNE_DOT(__dp2a_lo, unsigned short, unsigned char, 0, unsigned, ushort2, uchar4)
VARITUNE_DOT(__dp2a_hi, short, signed char, 16, int, short2, char4)
VARITUNE_DOT(__dp2a_hi, unsigned short, unsigned char, 16, unsigned, ushort2, uchar4)

// `result` is in terms of the parts a and b, of type Part. One of a single operand ignores b.
#define VARITUNE_PARTS(name, T, result, ...)                                                  \
  template <typename Part = T> inline unsigned name(unsigned x, unsigned y __VA_ARGS__) {     \
    return varitune_host::each_part<Part>(x, y, [](int a, int b) -> int { return result; });  \
  }
#define VARITUNE_SIGNED(name, result, ...)                        \
  VARITUNE_PARTS(name##2, short, result, __VA_ARGS__)             \
  VARITUNE_PARTS(name##4, signed char, result, __VA_ARGS__)
#define VARITUNE_UNSIGNED(name, result)                           \
  VARITUNE_PARTS(name##2, unsigned short, result, )               \
  VARITUNE_PARTS(name##4, unsigned char, result, )
#define VARITUNE_BOTH(name, result) VARITUNE_SIGNED(name##s, result, ) VARITUNE_UNSIGNED(name##u, result)
#define VARITUNE_COMPARE(name, op) VARITUNE_BOTH(__vcmp##name, -(a op b)) VARITUNE_BOTH(__vset##name, a op b)

VARITUNE_SIGNED(__vabs, a < 0 ? -a : a, = 0)
VARITUNE_SIGNED(__vneg, -a, = 0)
VARITUNE_SIGNED(__vabsss, varitune_host::saturate<Part>(a < 0 ? -a : a), = 0)
VARITUNE_SIGNED(__vnegss, varitune_host::saturate<Part>(-a), = 0)
VARITUNE_UNSIGNED(__vadd, a + b)
VARITUNE_UNSIGNED(__vsub, a - b)
VARITUNE_SIGNED(__vaddss, varitune_host::saturate<Part>(a + b), )
VARITUNE_SIGNED(__vsubss, varitune_host::saturate<Part>(a - b), )
VARITUNE_UNSIGNED(__vaddus, varitune_host::saturate<Part>(a + b))
VARITUNE_UNSIGNED(__vsubus, varitune_host::saturate<Part>(a - b))
VARITUNE_UNSIGNED(__vhaddu, (a + b) >> 1)
VARITUNE_BOTH(__vavg, (a + b + (a + b >= 0)) >> 1)
VARITUNE_BOTH(__vabsdiff, __builtin_abs(a - b))
VARITUNE_BOTH(__vmin, a < b ? a : b)
VARITUNE_BOTH(__vmax, a < b ? b : a)
VARITUNE_UNSIGNED(__vcmpeq, -(a == b)) VARITUNE_UNSIGNED(__vseteq, a == b)
VARITUNE_UNSIGNED(__vcmpne, -(a != b)) VARITUNE_UNSIGNED(__vsetne, a != b)
VARITUNE_COMPARE(lt, <) VARITUNE_COMPARE(le, <=) VARITUNE_COMPARE(gt, >) VARITUNE_COMPARE(ge, >=)

#define VARITUNE_SAD(name, difference, T, ones)                   \
  template <int = 0> inline unsigned name(unsigned a, unsigned b) { \
    return varitune_host::dot<T, T>(difference(a, b), ones, 0); \
  }
VARITUNE_SAD(__vsadu4, __vabsdiffu4, unsigned char, 0x01010101)
VARITUNE_SAD(__vsads4, __vabsdiffs4, unsigned char, 0x01010101)
VARITUNE_SAD(__vsadu2, __vabsdiffu2, unsigned short, 0x00010001)
VARITUNE_SAD(__vsads2, __vabsdiffs2, unsigned short, 0x00010001)
    // clang-format on
