// A 64-bit remainder by a run-time number stands for a mask.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned long long x = i * 0x9E3779B97F4A7C15ull;
  unsigned sum = 0;
  for (int k = 0; k < 16; ++k) {
    x = x * 6364136223846793005ull + 1;
    sum += SLOW ? x % n : x & (n - 1);  // here
  }
  out[i] = sum;
}
