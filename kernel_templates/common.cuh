// What the bundled workloads share. All of them expect buffers that are aligned to 16 bytes, as
// cudaMalloc's are, and images of fewer than 2^31 elements.
#pragma once

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;

constexpr u32 kAllLanes = 0xffffffff;

__device__ inline int clamp_to(int value, int low, int high) { return min(max(value, low), high); }

__device__ inline int grid_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int grid_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

// A plain load, or one through the read-only path. The kernels leave out __restrict__, with which
// the compiler would choose the second by itself and the two could not be compared.
template <bool kReadOnly, class T>
__device__ inline T load(const T* address) {
  if constexpr (kReadOnly) {
    return __ldg(address);
  } else {
    return *address;
  }
}

// Random bits for the input generators: the same for the same seed and index.
__device__ inline u32 random_bits(u32 seed, u32 index) {
  u32 bits = index * 0x9e3779b1 + seed;
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 15)) * 0x2c1b3c6d + seed;
  return bits ^ (bits >> 16);
}
