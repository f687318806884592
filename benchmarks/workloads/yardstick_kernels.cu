// Zeros can move faster than real data does.
__global__ void fill_randomly(unsigned* words, unsigned count) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned bits = i * 0x9e3779b1;
  bits = (bits ^ (bits >> 15)) * 0x2c1b3c6d;
  if (i < count) words[i] = bits ^ (bits >> 13);
}

// Reads every vector once, four to a thread at a time. The rare store keeps the loads alive.
__global__ void read_pass(const uint4* vectors, unsigned count, unsigned* sink) {
  unsigned bits = 0;
  for (unsigned i = 4 * blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += 4 * gridDim.x * blockDim.x) {
#pragma unroll
    for (unsigned k = 0; k < 4; ++k) {
      const uint4 v = __ldg(vectors + min(i + k * blockDim.x, count - 1));
      bits ^= v.x ^ v.y ^ v.z ^ v.w;
    }
  }
  if (bits == 0x12345678) *sink = bits;
}
