// Sixteen taps come through a texture.
__global__ void kernel(const float* in, float* out, int n, cudaTextureObject_t texture) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < 16; ++k) {
    sum += SLOW ? tex1Dfetch<float>(texture, min(i + k, n - 1)) : in[min(i + k, n - 1)];  // here
  }
  out[i] = sum;
}
