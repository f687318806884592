// Each thread sorts eight keys in its own row of shared memory.
__global__ void kernel(const float* in, float* out, int n) {
  __shared__ float keys[256 * 8];
  const auto at = [](int k) { return SLOW ? threadIdx.x * 8 + k : k * 256 + threadIdx.x; };
  volatile float* mine = keys;
  const int first = blockIdx.x * 2048 + threadIdx.x;
  for (int k = 0; k < 8; ++k) mine[at(k)] = in[first + k * 256];
  for (int pass = 0; pass < 8; ++pass) {
    for (int k = pass % 2; k < 7; k += 2) {
      const float a = mine[at(k)], b = mine[at(k + 1)];  // here
      mine[at(k)] = fminf(a, b);                         // here
      mine[at(k + 1)] = fmaxf(a, b);                     // here
    }
  }
  for (int k = 0; k < 8; ++k) out[first + k * 256] = mine[at(k)];
}
