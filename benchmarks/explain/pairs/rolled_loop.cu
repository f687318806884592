// A loop that waits for each load before it starts the next.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int threads = gridDim.x * blockDim.x;
  float sum = 0;
#pragma unroll(SLOW ? 1 : 16)
  for (int k = 0; k < 1024; ++k) sum += in[k * threads + i];  // here
  out[i] = sum;
}
