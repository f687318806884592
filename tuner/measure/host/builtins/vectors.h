// Vector types, with CUDA's sizes and alignments.
#pragma once

#include "language.h"

// clang-format off
#define VARITUNE_VECTORS(name, T)                                                      \
  struct name##1 { T x; };                                                             \
  struct __align__(2 * sizeof(T)) name##2 { T x, y; };                                 \
  struct name##3 { T x, y, z; };                                                       \
  struct __align__(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };      \
  constexpr name##1 make_##name##1(T x) { return {x}; }                                \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                        \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

VARITUNE_VECTORS(char, signed char)   VARITUNE_VECTORS(uchar, unsigned char)
VARITUNE_VECTORS(short, short)        VARITUNE_VECTORS(ushort, unsigned short)
VARITUNE_VECTORS(int, int)            VARITUNE_VECTORS(uint, unsigned)
VARITUNE_VECTORS(long, long)          VARITUNE_VECTORS(ulong, unsigned long)
VARITUNE_VECTORS(longlong, long long) VARITUNE_VECTORS(ulonglong, unsigned long long)
VARITUNE_VECTORS(float, float)        VARITUNE_VECTORS(double, double)

#define VARITUNE_WIDE(name, T, bytes)                                                  \
  struct __align__(bytes) name##4_##bytes##a { T x, y, z, w; };                        \
  constexpr name##4_##bytes##a make_##name##4_##bytes##a(T x, T y, T z, T w) { return {x, y, z, w}; }

// The _32a forms are left out, because buffers here are aligned to only 16 bytes.
VARITUNE_WIDE(long, long, 16)            VARITUNE_WIDE(ulong, unsigned long, 16)
VARITUNE_WIDE(longlong, long long, 16)   VARITUNE_WIDE(ulonglong, unsigned long long, 16)
VARITUNE_WIDE(double, double, 16)

struct dim3 {
  // clang-format on
  unsigned x, y, z;

  constexpr dim3(unsigned nx = 1, unsigned ny = 1, unsigned nz = 1) : x(nx), y(ny), z(nz) {}
  constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
