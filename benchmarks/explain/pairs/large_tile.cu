// A block asks for 46 KiB of shared memory and uses one.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  __shared__ float tile[SLOW ? 11776 : 128];
  tile[threadIdx.x] = in[i];
  __syncthreads();
  out[i] = tile[127 - threadIdx.x];
}
