// The numbers of cuComplex.h.
#pragma once

#include "maths.h"
#include "vectors.h"

// clang-format off
#define VARITUNE_COMPLEX(Name, T, f)                                                            \
  using Name = T##2;                                                                            \
  constexpr Name make_##Name(T re, T im) { return {re, im}; }                                   \
  constexpr T cuCreal##f(Name z) { return z.x; }                                                \
  constexpr T cuCimag##f(Name z) { return z.y; }                                                \
  constexpr Name cuConj##f(Name z) { return {z.x, -z.y}; }                                      \
  constexpr Name cuCadd##f(Name a, Name b) { return {a.x + b.x, a.y + b.y}; }                   \
  constexpr Name cuCsub##f(Name a, Name b) { return {a.x - b.x, a.y - b.y}; }                   \
  constexpr Name cuCmul##f(Name a, Name b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; } \
  constexpr Name cuCfma##f(Name a, Name b, Name c) { return cuCadd##f(cuCmul##f(a, b), c); }    \
  inline T cuCabs##f(Name z) { return __builtin_hypot##f(z.x, z.y); }                           \
  inline Name cuCdiv##f(Name a, Name b) {                                                       \
    const T length = cuCabs##f(b);                                                              \
    const Name turned = cuCmul##f(a, {b.x / length, -b.y / length});                            \
    return {turned.x / length, turned.y / length};                                              \
  }

VARITUNE_COMPLEX(cuFloatComplex, float, f)
VARITUNE_COMPLEX(cuDoubleComplex, double, )
#undef VARITUNE_COMPLEX
// clang-format on

using cuComplex = cuFloatComplex;
constexpr cuComplex make_cuComplex(float re, float im) { return {re, im}; }
constexpr cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return {z.x, z.y}; }
constexpr cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) {
  return {static_cast<float>(z.x), static_cast<float>(z.y)};
}
