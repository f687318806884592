// An application in C++ that launches the `scale` which Python has tuned, from the cache alone.
#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <numeric>
#include <vector>

#include <varitune/kernel.hpp>

int main() {
  constexpr int n = 4096;
  std::vector<float> values(n);
  std::iota(values.begin(), values.end(), 0.0F);
  void *in = nullptr, *out = nullptr;
  cudaMalloc(&in, sizeof(float) * n);
  cudaMalloc(&out, sizeof(float) * n);
  cudaMemcpy(in, values.data(), sizeof(float) * n, cudaMemcpyHostToDevice);

  const varitune::Prepared scale = varitune::Kernel("scale").prepare({{"n", n}});
  scale.launch(nullptr, in, out, n);
  cudaMemcpy(values.data(), out, sizeof(float) * n, cudaMemcpyDeviceToHost);
  fmt::print("{} {} {}\n", to_string(scale.choice().match), scale.choice().parameters.text(),
             std::accumulate(values.begin(), values.end(), 0.0));
}
