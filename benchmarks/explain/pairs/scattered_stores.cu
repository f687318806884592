// A transpose of 4 by n elements that scatters its stores, or gathers whole vectors.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int quarter = n / 4;
  if (SLOW) out[i % quarter * 4 + i / quarter] = in[i];  // here
  if (!SLOW && i < quarter) {
    ((float4*)out)[i] = {in[i], in[i + quarter], in[i + 2 * quarter], in[i + 3 * quarter]};
  }
}
