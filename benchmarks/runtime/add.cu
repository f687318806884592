__global__ void add(const float* a, const float* b, float* sum, int width, int height,
                    float scale) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < width * height) sum[i] = scale * (a[i] + b[i]);
}
