// A branch that is never taken needs many registers.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float x = in[i];
  if (SLOW && n < 0) {
    float held[160];
    for (int k = 0; k < 160; ++k) held[k] = ((const volatile float*)in)[i + k];
    for (int k = 0; k < 160; ++k) x = x * held[159 - k] + held[k];
  }
  out[i] = x + 1;
}
