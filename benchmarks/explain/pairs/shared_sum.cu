// A block adds floats to one word of shared memory.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  __shared__ float total;
  if (threadIdx.x == 0) total = 0;
  __syncthreads();
  float x = in[i] > 0.5f;
  for (int step = 16; !SLOW && step > 0; step /= 2) x += __shfl_down_sync(~0u, x, step);
  if (SLOW || threadIdx.x % 32 == 0) atomicAdd(&total, x);  // here
  __syncthreads();
  out[i] = total;
}
