#include "twice.cuh"

#define ITEMS 1

// With several ITEMS it has no tail. With 3 it is wrong, and with 5 it does not compile.
__global__ void twice(const int* in, int* out, int n) {
  static_assert(ITEMS != 5, "five items");
  const int first = (blockIdx.x * BLOCK + threadIdx.x) * ITEMS;
  if (first + ITEMS > n) return;
  for (int i = first; i < first + ITEMS; ++i) out[i] = doubled(in[i]) + (ITEMS == 3);
}

__global__ void unused(int* out) { *out = 0; }
