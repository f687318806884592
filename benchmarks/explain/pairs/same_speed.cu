// The read-only path is the same cache.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4* from = reinterpret_cast<const float4*>(in) + i;
  reinterpret_cast<float4*>(out)[i] = SLOW ? __ldg(from) : *from;
}
