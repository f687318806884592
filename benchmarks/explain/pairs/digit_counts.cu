// A thread counts digits in an array that it indexes by the data.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned bits = __float_as_uint(in[i]), packed = 0;
  int counts[64] = {};
  for (int k = 0; k < 12; ++k, bits >>= 2) {
    if (SLOW) ++counts[bits & 63];  // here
    if (!SLOW) packed += (bits & 63) == (n & 63);
  }
  out[i] = SLOW ? counts[n & 63] : packed;
}
