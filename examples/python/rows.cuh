// For kernels in which LANES threads share a row and keep it in registers, a 16-byte pack at a
// time. COLUMNS is a macro, so that the compiler knows how many packs a thread holds.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename T>
struct alignas(16) Pack {
  static constexpr int size = 16 / sizeof(T);
  T values[size];
};

// For data that is read just once. With STREAMING, it is the first that the caches let go of.
template <typename T>
__device__ Pack<T> read_once(const T* start, size_t position) {
  const uint4* address = reinterpret_cast<const uint4*>(start) + position;
  const uint4 bits = STREAMING ? __ldcs(address) : *address;
  return reinterpret_cast<const Pack<T>&>(bits);
}

// One thread's share of a row, as floats.
template <typename T>
struct RowShare {
  static_assert(COLUMNS % Pack<T>::size == 0, "a row has to be a whole number of packs");
  static constexpr int row_packs = COLUMNS / Pack<T>::size;
  static constexpr int packs = (row_packs + LANES - 1) / LANES;

  // Calls visit(values, position) for each pack, with the pack's position in the row.
  template <typename Visit>
  __device__ void for_each_pack(Visit visit) {
#pragma unroll
    for (int p = 0; p < packs; ++p) {
      const int position = p * LANES + threadIdx.x;
      if (row_packs % LANES == 0 || position < row_packs) visit(values[p], position);
    }
  }

  template <typename Visit>
  __device__ void for_each(Visit visit) {
    for_each_pack([&](float(&pack)[Pack<T>::size], int) {
      for (float& value : pack) visit(value);
    });
  }

  __device__ void load(const T* row) {
    for_each_pack([&](float* pack, int position) {
      const Pack<T> read = read_once(row, position);
      for (int i = 0; i < Pack<T>::size; ++i) pack[i] = read.values[i];
    });
  }

  __device__ void store(T* row) {
    for_each_pack([&](const float* pack, int position) {
      Pack<T> written;
      for (int i = 0; i < Pack<T>::size; ++i) written.values[i] = pack[i];
      reinterpret_cast<Pack<T>*>(row)[position] = written;
    });
  }

  float values[packs][Pack<T>::size];
};

// Combines one value from each thread of a row. All threads of the block have to call it.
template <typename Combine>
__device__ float across_row(float value, Combine combine) {
  for (int step = 16; step > 0; step /= 2)
    value = combine(value, __shfl_xor_sync(~0u, value, step));
  if constexpr (LANES > 32) {
    __shared__ float warps[ROWS][LANES / 32];
    if (threadIdx.x % 32 == 0) warps[threadIdx.y][threadIdx.x / 32] = value;
    __syncthreads();
    value = warps[threadIdx.y][0];
    for (int warp = 1; warp < LANES / 32; ++warp) value = combine(value, warps[threadIdx.y][warp]);
  }
  return value;
}

// Threads past the last row work on that one, so that they still meet the barriers.
__device__ inline size_t row_start(int rows) {
  return size_t(min(int(blockIdx.x * ROWS + threadIdx.y), rows - 1)) * COLUMNS;
}
