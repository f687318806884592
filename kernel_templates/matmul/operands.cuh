#pragma once

#include <cuda_bf16.h>

using bf16 = __nv_bfloat16;

struct alignas(64) TensorMap {
  char opaque[128];
};

struct Operands {
  const bf16 *a, *b;
  bf16* c;
  int m, n, k;
};
