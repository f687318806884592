// Prints the host's time for a launch of a kernel that has a faster variant, and of one that has
// none, and the time until the first launch has ended.
#include <algorithm>
#include <chrono>
#include <cstdio>

constexpr int side = 1024;

__global__ void down_columns(float* out, const float* in, int n) {
  const int at =
      (blockIdx.x * blockDim.x + threadIdx.x) * n + blockIdx.y * blockDim.y + threadIdx.y;
  out[at] = in[at] + at;
}

__global__ void idle() {}

template <typename Work>
double microseconds_of(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

/// The best of some batches, each too short to fill the queue.
template <typename Launch>
double host_time(Launch launch) {
  constexpr int batches = 30, launches = 200;
  double best = 1e9;
  for (int batch = 0; batch < batches; ++batch) {
    best = std::min(best, microseconds_of([&] {
                            for (int i = 0; i < launches; ++i) launch();
                          }) / launches);
    cudaDeviceSynchronize();
  }
  return best;
}

int main() {
  float *in, *out;
  const auto launch = [&] {
    down_columns<<<dim3(side / 32, side / 4), dim3(32, 4)>>>(out, in, side);
  };
  const double start_us = microseconds_of([&] {
    cudaMalloc(&in, side * side * sizeof(float));
    cudaMalloc(&out, side * side * sizeof(float));
    cudaMemset(in, 0, side * side * sizeof(float));
    launch();
    cudaDeviceSynchronize();
  });
  const double replaced = host_time(launch), other = host_time([] { idle<<<1, 1>>>(); });
  std::printf("launch %.2f us, other launch %.2f us, start %.0f ms\n", replaced, other,
              start_us / 1000);
  return cudaGetLastError() != cudaSuccess;
}
