// Each kernel here takes a `mode`. The first is the plain form, which is the reference. Those named
// right_* compute the same in another way, and those named wrong_* each have one ordinary mistake.
// Those that use T compute in float, and keep their data in the type that STORAGE names.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cstdint>

#if STORAGE_float16
using T = __half;
#elif STORAGE_bfloat16
using T = __nv_bfloat16;
#else
using T = float;
#endif

constexpr int tile = 32, block = 64;

__device__ inline float load(const T* from, int i) { return static_cast<float>(from[i]); }
__device__ inline void store(T* to, int i, float value) { to[i] = static_cast<T>(value); }
__device__ inline float rounded(float value) { return static_cast<float>(static_cast<T>(value)); }
__device__ inline int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int whole_tiles(int count) { return count / tile * tile; }

/// The sum of `term(i)` over [from, to), in `lanes` interleaved partial sums.
template <int lanes = 1, typename Term>
__device__ float sum(int from, int to, Term term) {
  float partial[lanes] = {};
  for (int i = from; i < to; ++i) partial[i % lanes] += term(i);
  for (int lane = 1; lane < lanes; ++lane) partial[0] += partial[lane];
  return partial[0];
}
