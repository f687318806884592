// Threads read every second word of shared memory.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  __shared__ float cells[640];
  const int step = SLOW ? 2 : 1;
  for (int k = threadIdx.x; k < 640; k += 256) cells[k] = in[blockIdx.x];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 64; ++k) sum += ((volatile float*)cells)[threadIdx.x * step + k];  // here
  out[i] = sum;
}
