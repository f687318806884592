// Two kernels each make a pass, where one could do both steps.
__global__ void second(const float*, float* out, int) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 v = reinterpret_cast<float4*>(out)[i];  // here
  v.y += v.x == v.x;
  reinterpret_cast<float4*>(out)[i] = v;  // here
}

__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float4 v = reinterpret_cast<const float4*>(in)[i];
  v.x *= 2;
  if (!SLOW) v.y += 1;
  reinterpret_cast<float4*>(out)[i] = v;
}
