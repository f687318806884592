// A bfloat16 matrix product with float32 sums, in the layout of a linear layer:
//
//   c[i][j] = sum over l of a[i][l] * b[j][l]
//
//   FORM    multiplies with       gets its operands through        needs
//   plain   a thread an element   global memory
//   tiles   4 x 4 a thread        shared tiles
//   mma     a warp's mma.sync     a pipeline of cp.async           sm_80; 8 divides n and k
//   wgmma   four warps' wgmma     a pipeline of tensor maps        sm_90; 8 divides k
#include "matmul/operands.cuh"

#if FORM_wgmma
#include "matmul/wgmma.cuh"
#elif FORM_mma
#include "matmul/mma.cuh"
#else
#include "matmul/simple.cuh"
#endif

__global__ void __launch_bounds__(THREADS)
    matmul(const bf16* a, const bf16* b, bf16* c, float* partial,
           const __grid_constant__ TensorMap a_map, const __grid_constant__ TensorMap b_map,
           const __grid_constant__ TensorMap c_map, int m, int n, int k, int group, int splits,
           int width, int stages, bool transposed) {
  const Operands operands{a, b, c, m, n, k};
#if FORM_wgmma
  by_warpgroups({operands, group, splits, width, transposed}, stages, a_map, b_map, c_map, partial);
#elif FORM_mma
  by_warps(operands, group);
#elif FORM_tiles
  by_shared_tiles(operands);
#else
  by_elements(operands);
#endif
}

#if FORM_wgmma
// Adds up the parts of a product that was split along k, four elements to a thread.
__global__ void add_splits(const float* partial, bf16* c, int m, int n, int splits) {
  follow_earlier_launch();
  const size_t count = size_t(m) * n / 4, i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i >= count) return;
  float4 sum{};
  for (int split = 0; split < splits; ++split) {
    const float4 part = reinterpret_cast<const float4*>(partial)[split * count + i];
    sum = {sum.x + part.x, sum.y + part.y, sum.z + part.z, sum.w + part.w};
  }
  reinterpret_cast<uint2*>(c)[i] = {pack(sum.x, sum.y), pack(sum.z, sum.w)};
}
#endif
