// Threads raise eight maxima without looking first.
__global__ void kernel(const float* in, float* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  int* greatest = reinterpret_cast<int*>(out) + i % 8;
  const int x = __float_as_int(fabsf(in[i]));
  if (SLOW || x > __ldcg(greatest)) atomicMax(greatest, x);  // here
}
