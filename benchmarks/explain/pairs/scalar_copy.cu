// A thread copies two bytes, and not sixteen.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (SLOW) ((short*)out)[i] = ((const short*)in)[i];  // here
  if (!SLOW) ((float4*)out)[i] = ((const float4*)in)[i];
}
