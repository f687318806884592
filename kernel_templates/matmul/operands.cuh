#pragma once

#include <cuda_bf16.h>

#include "../tensor_map.cuh"

using bf16 = __nv_bfloat16;

struct Operands {
  const bf16 *a, *b;
  bf16* c;
  int m, n, k;
};
