// Stands in for <cuda_fp16.h>, <cuda_bf16.h> and the scalar types of <cuda_fp8.h>. Arithmetic is
// done in double and rounded once.
#pragma once

#include "atomics.h"
#include "maths.h"
#include "short_float.h"

namespace varitune_host {

/// A 16-bit floating-point number with so many bits of fraction.
template <int Fraction>
struct Narrow {
  struct Raw {
    unsigned short x;
  };
  using Format = varitune::ShortFloat<Fraction>;

  Narrow() = default;
  constexpr Narrow(Raw from) : raw(from.x) {}
  template <typename T, typename = Real<T>>
  Narrow(T value) : raw(Format::round(value)) {}
  operator Raw() const { return {raw}; }
  operator float() const { return Format::widen(raw); }

  friend Narrow operator+(Narrow a, Narrow b) { return double{a} + double{b}; }
  friend Narrow operator-(Narrow a, Narrow b) { return double{a} - double{b}; }
  friend Narrow operator*(Narrow a, Narrow b) { return double{a} * double{b}; }
  friend Narrow operator/(Narrow a, Narrow b) { return double{a} / double{b}; }
  friend Narrow operator-(Narrow a) { return -float{a}; }
  Narrow& operator+=(Narrow other) { return *this = *this + other; }
  Narrow& operator-=(Narrow other) { return *this = *this - other; }
  Narrow& operator*=(Narrow other) { return *this = *this * other; }
  Narrow& operator/=(Narrow other) { return *this = *this / other; }

  unsigned short raw;
};

/// An 8-bit floating-point number. What is too large for it becomes the largest that it has.
template <int Fraction>
struct Float8 {
  using Format = varitune::ShortFloat<Fraction>;

  Float8() = default;
  template <typename T>
  explicit Float8(T value) : __x(Format::round(static_cast<double>(value))) {
    if (value == value && (__x & Format::nan) == Format::infinity) --__x;
  }
  template <typename T>
  explicit operator T() const {
    return static_cast<T>(Format::widen(__x));
  }

  unsigned char __x;
};

template <typename T>
struct __align__(4) Pair {
  T x, y;

  friend Pair operator+(Pair a, Pair b) { return {a.x + b.x, a.y + b.y}; }
  friend Pair operator-(Pair a, Pair b) { return {a.x - b.x, a.y - b.y}; }
  friend Pair operator*(Pair a, Pair b) { return {a.x * b.x, a.y * b.y}; }
  friend Pair operator/(Pair a, Pair b) { return {a.x / b.x, a.y / b.y}; }
  friend Pair operator-(Pair a) { return {-a.x, -a.y}; }
  Pair& operator+=(Pair other) { return *this = *this + other; }
  Pair& operator-=(Pair other) { return *this = *this - other; }
  Pair& operator*=(Pair other) { return *this = *this * other; }
  Pair& operator/=(Pair other) { return *this = *this / other; }
};

}  // namespace varitune_host

using __half = varitune_host::Narrow<10>;
using __half_raw = __half::Raw;
using __half2 = varitune_host::Pair<__half>;
using __nv_bfloat16 = varitune_host::Narrow<7>;
using __nv_bfloat16_raw = __nv_bfloat16::Raw;
using __nv_bfloat162 = varitune_host::Pair<__nv_bfloat16>;
using __nv_fp8_e4m3 = varitune_host::Float8<3>;
using __nv_fp8_e5m2 = varitune_host::Float8<2>;
using half = __half;
using half2 = __half2;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;

// clang-format off
#define VARITUNE_HALF_1(T, name, name2, result)                     \
  inline T name(T a) { return result; }                             \
  inline T##2 name2(T##2 a) { return {name(a.x), name(a.y)}; }
#define VARITUNE_HALF_2(T, name, result)                            \
  inline T name(T a, T b) { return result; }                        \
  inline T##2 name##2(T##2 a, T##2 b) { return {name(a.x, b.x), name(a.y, b.y)}; }
#define VARITUNE_HALF_MATHS(T, name) VARITUNE_HALF_1(T, h##name, h2##name, name(double{a}))
#define VARITUNE_HALF_TEST(T, name, result) inline bool name(T a, T b) { return result; }
#define VARITUNE_HALF(T, name)                                                                  \
  inline T __float2##name(float x) { return x; }                                                \
  inline T __float2##name##_rn(float x) { return x; }                                           \
  inline T __double2##name(double x) { return x; }                                              \
  inline T __int2##name##_rn(int x) { return x; }                                               \
  inline T __uint2##name##_rn(unsigned x) { return x; }                                         \
  inline float __##name##2float(T x) { return x; }                                              \
  inline int __##name##2int_rn(T x) { return __float2int_rn(x); }                               \
  inline int __##name##2int_rz(T x) { return __float2int_rz(x); }                               \
  inline unsigned short __##name##_as_ushort(T x) { return x.raw; }                             \
  inline short __##name##_as_short(T x) { return x.raw; }                                       \
  inline T __ushort_as_##name(unsigned short x) { return T::Raw{x}; }                           \
  inline T __short_as_##name(short x) { return __ushort_as_##name(x); }                         \
  inline T##2 make_##name##2(T x, T y) { return {x, y}; }                                       \
  inline T##2 __halves2##name##2(T x, T y) { return {x, y}; }                                   \
  inline T##2 __##name##2##name##2(T x) { return {x, x}; }                                      \
  inline T##2 __float2##name##2_rn(float x) { return {x, x}; }                                  \
  inline T##2 __floats2##name##2_rn(float x, float y) { return {x, y}; }                        \
  inline T##2 __float22##name##2_rn(float2 v) { return {v.x, v.y}; }                            \
  inline T##2 __lowhigh2highlow(T##2 v) { return {v.y, v.x}; }                                  \
  inline float2 __##name##22float2(T##2 v) { return {v.x, v.y}; }                               \
  inline T __low2##name(T##2 v) { return v.x; }  inline float __low2float(T##2 v) { return v.x; }   \
  inline T __high2##name(T##2 v) { return v.y; } inline float __high2float(T##2 v) { return v.y; }  \
  VARITUNE_HALF_2(T, __hadd, a + b) VARITUNE_HALF_2(T, __hsub, a - b)                           \
  VARITUNE_HALF_2(T, __hmul, a * b) VARITUNE_HALF_2(T, __hdiv, a / b)                           \
  VARITUNE_HALF_2(T, __hmin, fminf(a, b)) VARITUNE_HALF_2(T, __hmax, fmaxf(a, b))               \
  inline T##2 __h2div(T##2 a, T##2 b) { return a / b; }                                         \
  inline T __hfma(T a, T b, T c) { return double{a} * double{b} + double{c}; }                  \
  inline T##2 __hfma2(T##2 a, T##2 b, T##2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; } \
  VARITUNE_HALF_1(T, __hneg, __hneg2, -a) VARITUNE_HALF_1(T, __habs, __habs2, fabsf(a))         \
  VARITUNE_HALF_1(T, hrcp, h2rcp, 1 / double{a})                                                \
  VARITUNE_HALF_MATHS(T, sqrt) VARITUNE_HALF_MATHS(T, rsqrt) VARITUNE_HALF_MATHS(T, exp)        \
  VARITUNE_HALF_MATHS(T, exp2) VARITUNE_HALF_MATHS(T, log) VARITUNE_HALF_MATHS(T, log2)         \
  VARITUNE_HALF_MATHS(T, sin) VARITUNE_HALF_MATHS(T, cos) VARITUNE_HALF_MATHS(T, floor)         \
  VARITUNE_HALF_MATHS(T, ceil) VARITUNE_HALF_MATHS(T, trunc) VARITUNE_HALF_MATHS(T, rint)       \
  VARITUNE_HALF_TEST(T, __heq, a == b) VARITUNE_HALF_TEST(T, __hne, a < b || a > b)             \
  VARITUNE_HALF_TEST(T, __hlt, a < b) VARITUNE_HALF_TEST(T, __hle, a <= b)                      \
  VARITUNE_HALF_TEST(T, __hgt, a > b) VARITUNE_HALF_TEST(T, __hge, a >= b)                      \
  inline bool __hisnan(T a) { return a != a; }                                                  \
  inline int __hisinf(T a) { return __builtin_isinf_sign(float{a}); }                           \
  VARITUNE_SUM(T) VARITUNE_SUM(T##2)

VARITUNE_HALF(__half, half)
VARITUNE_HALF(__nv_bfloat16, bfloat16)
// clang-format on
