// The maths library, and the floating-point intrinsics. The fast forms are the exact ones here.
#pragma once

#include "language.h"

namespace varitune_host {

template <typename T>
constexpr bool is_number = __is_enum(T) || !(__is_class(T) || __is_union(T));

/// What C++ computes a maths function of these types in.
template <bool Numbers, bool Floats>
struct RealOf {};
template <>
struct RealOf<true, true> {
  using type = float;
};
template <>
struct RealOf<true, false> {
  using type = double;
};
template <typename... T>
using Real = typename RealOf<(is_number<T> && ...), (same<T, float> && ...)>::type;

/// As a GPU converts: NaN gives 0, and what is out of range the nearest end.
template <typename T>
VARITUNE_INLINE T to_integer(double x) {
  constexpr T low = T(-1) < 0 ? T(1ull << (8 * sizeof(T) - 1)) : 0, high = ~low;
  return x != x ? 0 : x <= double(low) ? low : x >= double(high) ? high : T(x);
}

}  // namespace varitune_host

// The overloads are templates, so that the system's own win where a kernel includes those too.
// clang-format off
#define VARITUNE_OVERLOAD(name)                                                          \
  template <typename... T, typename Real = varitune_host::Real<T...>>                    \
  inline auto name(T... x) {                                                             \
    if constexpr (sizeof(Real) == 4) return name##f(x...);                               \
    else return name(static_cast<double>(x)...);                                         \
  }
#define VARITUNE_LIBRARY(name, single, twice) \
  extern "C" float name##f single noexcept; extern "C" double name twice noexcept; \
  VARITUNE_OVERLOAD(name) namespace std { using ::name; using ::name##f; }
#define VARITUNE_1(name) VARITUNE_LIBRARY(name, (float), (double))
#define VARITUNE_2(name) VARITUNE_LIBRARY(name, (float, float), (double, double))

VARITUNE_1(sqrt) VARITUNE_1(cbrt) VARITUNE_1(fabs) VARITUNE_1(floor) VARITUNE_1(ceil)
VARITUNE_1(trunc) VARITUNE_1(round) VARITUNE_1(rint) VARITUNE_1(nearbyint)
VARITUNE_1(exp) VARITUNE_1(exp2) VARITUNE_1(exp10) VARITUNE_1(expm1)
VARITUNE_1(log) VARITUNE_1(log2) VARITUNE_1(log10) VARITUNE_1(log1p) VARITUNE_1(logb)
VARITUNE_1(sin) VARITUNE_1(cos) VARITUNE_1(tan) VARITUNE_1(asin) VARITUNE_1(acos) VARITUNE_1(atan)
VARITUNE_1(sinh) VARITUNE_1(cosh) VARITUNE_1(tanh) VARITUNE_1(asinh) VARITUNE_1(acosh)
VARITUNE_1(atanh) VARITUNE_1(erf) VARITUNE_1(erfc) VARITUNE_1(tgamma) VARITUNE_1(lgamma)
VARITUNE_2(pow) VARITUNE_2(atan2) VARITUNE_2(hypot) VARITUNE_2(fmod) VARITUNE_2(remainder)
VARITUNE_2(fmin) VARITUNE_2(fmax) VARITUNE_2(fdim) VARITUNE_2(copysign) VARITUNE_2(nextafter)
VARITUNE_LIBRARY(fma, (float, float, float), (double, double, double))

#define VARITUNE_OTHERS(T, f)                                                            \
  T ldexp##f(T, int) noexcept;  T scalbn##f(T, int) noexcept;  T frexp##f(T, int*) noexcept; \
  T modf##f(T, T*) noexcept;  T remquo##f(T, T, int*) noexcept;  T nan##f(const char*) noexcept; \
  void sincos##f(T, T*, T*) noexcept;  int ilogb##f(T) noexcept;                         \
  long lrint##f(T) noexcept;  long long llrint##f(T) noexcept;                           \
  long lround##f(T) noexcept;  long long llround##f(T) noexcept;
extern "C" {
VARITUNE_OTHERS(float, f) VARITUNE_OTHERS(double, )
int abs(int) noexcept;  long labs(long) noexcept;  long long llabs(long long) noexcept;
}

// What CUDA has beyond C. Newer C libraries have some of these names, hence templates again.
#define VARITUNE_EXTRA(name, result)                                    \
  template <int = 0> inline double name(double x) { return result; }    \
  template <int = 0> inline float name##f(float x) { return name(double{x}); } \
  template <int = 0> inline float name(float x) { return name##f(x); }
VARITUNE_EXTRA(rsqrt, 1 / sqrt(x))
VARITUNE_EXTRA(rcbrt, 1 / cbrt(x))
VARITUNE_EXTRA(sinpi, x == rint(x) ? 0 * x : sin(remainder(x, 2.0) * 3.14159265358979323846))
VARITUNE_EXTRA(cospi, sinpi(0.5 - fabs(remainder(x, 2.0))))
VARITUNE_EXTRA(normcdf, erfc(-x * 0.70710678118654752440) / 2)
inline void sincospi(double x, double* s, double* c) { *s = sinpi(x), *c = cospi(x); }
inline void sincospif(float x, float* s, float* c) { *s = sinpif(x), *c = cospif(x); }
inline float rhypotf(float x, float y) { return 1 / hypotf(x, y); }
inline float norm3df(float x, float y, float z) { return hypot(hypot(double{x}, y), z); }
inline float rnorm3df(float x, float y, float z) { return 1 / norm3df(x, y, z); }
inline float fdividef(float x, float y) { return x / y; }

#define VARITUNE_CLASSIFY(name) \
  template <typename T, typename Real = varitune_host::Real<T>> \
  inline bool name(T x) { return __builtin_##name(static_cast<Real>(x)); }
VARITUNE_CLASSIFY(isnan) VARITUNE_CLASSIFY(isinf) VARITUNE_CLASSIFY(isfinite) VARITUNE_CLASSIFY(signbit)

template <typename T, typename = varitune_host::Real<T>>
constexpr auto abs(T x) { return x <= 0 ? 0 - x : +x; }

#define VARITUNE_MIN_MAX(T, A, B, prefix)                                  \
  template <int = 0> constexpr T prefix##min(A a, B b) { return (T)a < (T)b ? (T)a : (T)b; } \
  template <int = 0> constexpr T prefix##max(A a, B b) { return (T)a < (T)b ? (T)b : (T)a; }
#define VARITUNE_SIGNS(S, U) \
  VARITUNE_MIN_MAX(S, S, S, ) VARITUNE_MIN_MAX(U, U, U, ) VARITUNE_MIN_MAX(U, S, U, ) VARITUNE_MIN_MAX(U, U, S, )
#define VARITUNE_REALS(T, A, B)                                 \
  template <int = 0> inline T min(A a, B b) { return fmin(T(a), T(b)); } \
  template <int = 0> inline T max(A a, B b) { return fmax(T(a), T(b)); }
VARITUNE_SIGNS(int, unsigned) VARITUNE_SIGNS(long, unsigned long) VARITUNE_SIGNS(long long, unsigned long long)
VARITUNE_MIN_MAX(unsigned, unsigned, unsigned, u)
VARITUNE_MIN_MAX(long long, long long, long long, ll)
VARITUNE_MIN_MAX(unsigned long long, unsigned long long, unsigned long long, ull)
VARITUNE_REALS(float, float, float) VARITUNE_REALS(double, double, double)
VARITUNE_REALS(double, float, double) VARITUNE_REALS(double, double, float)

// The C library declares these names for itself, so they cannot be functions.
#define __expf expf
#define __exp10f exp10f
#define __logf logf
#define __log2f log2f
#define __log10f log10f
#define __sinf sinf
#define __cosf cosf
#define __tanf tanf
#define __tanhf tanhf
#define __powf powf
#define __sincosf sincosf
inline float __fdividef(float x, float y) { return x / y; }
inline float __saturatef(float x) { return x > 1 ? 1 : x > 0 ? x : 0; }
inline float __frsqrt_rn(float x) { return rsqrtf(x); }

#define VARITUNE_ARITHMETIC(T, t)                        \
  inline T __##t##add_rn(T x, T y) { return x + y; }     \
  inline T __##t##sub_rn(T x, T y) { return x - y; }     \
  inline T __##t##mul_rn(T x, T y) { return x * y; }     \
  inline T __##t##div_rn(T x, T y) { return x / y; }     \
  inline T __##t##rcp_rn(T x) { return 1 / x; }          \
  inline T __##t##sqrt_rn(T x) { return __builtin_sqrt(x); }
VARITUNE_ARITHMETIC(float, f) VARITUNE_ARITHMETIC(double, d)
inline float __fmaf_rn(float x, float y, float z) { return fmaf(x, y, z); }
inline double __fma_rn(double x, double y, double z) { return fma(x, y, z); }

#define VARITUNE_ROUND(name, To, From, how) \
  template <typename T = To> inline T name(From x) { return varitune_host::to_integer<T>(how(double{x})); }
#define VARITUNE_CONVERT(real, integer, T)                                                          \
  VARITUNE_ROUND(__##real##2##integer##_rn, T, real, rint)  VARITUNE_ROUND(__##real##2##integer##_rz, T, real, trunc) \
  VARITUNE_ROUND(__##real##2##integer##_ru, T, real, ceil)  VARITUNE_ROUND(__##real##2##integer##_rd, T, real, floor) \
  inline real __##integer##2##real##_rn(T x) { return x; }
VARITUNE_CONVERT(float, int, int)        VARITUNE_CONVERT(float, uint, unsigned)
VARITUNE_CONVERT(float, ll, long long)   VARITUNE_CONVERT(float, ull, unsigned long long)
VARITUNE_CONVERT(double, int, int)       VARITUNE_CONVERT(double, uint, unsigned)
VARITUNE_CONVERT(double, ll, long long)  VARITUNE_CONVERT(double, ull, unsigned long long)
inline float __double2float_rn(double x) { return x; }

#define VARITUNE_AS(name, To, From) inline To name(From x) { return varitune_host::bits<To>(x); }
VARITUNE_AS(__float_as_int, int, float)         VARITUNE_AS(__int_as_float, float, int)
VARITUNE_AS(__float_as_uint, unsigned, float)   VARITUNE_AS(__uint_as_float, float, unsigned)
VARITUNE_AS(__double_as_longlong, long long, double)
VARITUNE_AS(__longlong_as_double, double, long long)
VARITUNE_AS(__double2loint, int, double)
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline double __hiloint2double(int high, int low) {
  return __longlong_as_double(1ull * high << 32 | static_cast<unsigned>(low));
}
// clang-format on
