// Each step takes a sine, where a rotation would do.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i], s = __sinf(0.01f), c = __cosf(0.01f);
  float sine = __sinf(x), cosine = __cosf(x), sum = 100;
  for (int k = 0; k < 64; ++k) {
    sum += SLOW ? __sinf(x + 0.01f * k) : sine;  // here
    const float next = sine * c + cosine * s;
    cosine = cosine * c - sine * s;
    sine = next;
  }
  out[i] = sum;
}
