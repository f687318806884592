// Twenty rows get a block each.
__global__ void kernel(const float* in, float* out, int n) {
  const int row = blockIdx.x, length = n / 20;
  for (int k = blockIdx.y * 512 + threadIdx.x; k < length; k += gridDim.y * 512) {
    out[row * length + k] = expf(in[row * length + k]);
  }
}
