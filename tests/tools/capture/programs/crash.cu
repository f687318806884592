// A good launch, then a kernel that faults, and then the program itself dies.
#include <cstdio>
#include <cstdlib>

__global__ void number(int* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = i + 1;
}

__global__ void stray(int* out) { out[1LL << 40] = 1; }

int main() {
  int* out;
  cudaMalloc(&out, 4096 * sizeof(int));
  number<<<32, 128>>>(out);
  stray<<<1, 1>>>(out);
  std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
  std::fflush(stdout);
  std::abort();
}
