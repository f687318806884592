// A program for `tune speedup`, `run` and `capture`: it walks a matrix of random numbers the slow
// way. usage: program [ROWS SEED]    ROWS is a multiple of 32. With no arguments it only opens the
// GPU.
#include <cstdlib>
#include <random>
#include <vector>

__global__ void down_columns(float* out, const float* in, int columns) {
  const int at =
      (blockIdx.x * blockDim.x + threadIdx.x) * columns + blockIdx.y * blockDim.y + threadIdx.y;
  out[at] = in[at] + at;
}

int main(int argc, char** argv) {
  if (argc < 3) return cudaFree(nullptr) != cudaSuccess;
  constexpr int columns = 1024, launches = 200;
  const int rows = std::atoi(argv[1]);
  std::minstd_rand random(std::atoi(argv[2]));
  std::vector<float> numbers(static_cast<std::size_t>(rows) * columns);
  for (float& number : numbers) number = static_cast<float>(random()) / 0x1p31F;

  const std::size_t bytes = numbers.size() * sizeof(float);
  float *in, *out;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, numbers.data(), bytes, cudaMemcpyHostToDevice);
  for (int i = 0; i < launches; ++i)
    down_columns<<<dim3(rows / 32, columns / 4), dim3(32, 4)>>>(out, in, columns);
  return cudaDeviceSynchronize() != cudaSuccess || cudaGetLastError() != cudaSuccess;
}
