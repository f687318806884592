// A thread reads one pixel of three bytes, where it could read whole words. Each sector is asked
// for three times, but comes from DRAM once.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  bool found;
  if (SLOW) {
    const auto* pixel = reinterpret_cast<const unsigned char*>(in) + 3 * i;
    found = pixel[0] + pixel[1] + pixel[2] == n;  // here
  } else {
    const uint4 words = reinterpret_cast<const uint4*>(in)[i];
    found = (words.x | words.y | words.z | words.w) == n;
  }
  if (found || i == 0) out[0] = in[0];
}
