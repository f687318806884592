// A mean and a variance in two passes over the data, or in one.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int threads = gridDim.x * blockDim.x;
  float sum = 0, squares = 0;
  for (int k = 0; k < 64; ++k) {
    const float4 v = reinterpret_cast<const float4*>(in)[k * threads + i];  // here
    sum += v.x + v.y + v.z + v.w;
    if (!SLOW) squares += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
  }
  for (int k = 0; SLOW && k < 64; ++k) {
    const float4 v = __ldcv(reinterpret_cast<const float4*>(in) + k * threads + i);  // here
    squares += v.x * v.x + v.y * v.y + v.z * v.z + v.w * v.w;
  }
  out[i] = squares + sum * sum / 256;
}
