// Each thread takes 16 neighbouring elements.
__global__ void kernel(const float* in, float* out, int n) {
  for (int k = 0; k < 16; ++k) {
    const int at = blockIdx.x * 4096 + (SLOW ? threadIdx.x * 16 + k : k * 256 + threadIdx.x);
    out[at] = in[at] + 1;  // here
  }
}
