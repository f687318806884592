// Bits are counted in a loop.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int count = 0;
  for (int word = 0; word < 8; ++word) {
    const unsigned bits = __float_as_uint(in[i]) * (2 * word + 1);
    for (int k = 0; SLOW && k < 32; ++k) count += bits >> k & 1;  // here
    if (!SLOW) count += __popc(bits);
  }
  out[i] = count;
}
