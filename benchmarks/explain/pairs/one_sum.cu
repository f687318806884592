// Every thread adds to one total, where its warp could add first.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned x = in[i] > 0.5f;
  if (!SLOW) x = __reduce_add_sync(~0u, x);
  if (SLOW || threadIdx.x % 32 == 0) atomicAdd(out, (float)x);  // here
}
