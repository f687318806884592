// A struct that holds pointers, one of them to a table of further pointers.
#include <vector>

struct Layers {
  const float* const* planes;
  int count;
  float weight;
  float* out;
};

__global__ void mix(Layers layers, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int plane = 0; plane < layers.count; ++plane) sum += layers.planes[plane][i];
  layers.out[i] = layers.weight * sum;
}

template <typename T>
T* upload(const std::vector<T>& values) {
  T* copy;
  cudaMalloc(&copy, values.size() * sizeof(T));
  cudaMemcpy(copy, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice);
  return copy;
}

int main() {
  const int n = 5000;
  std::vector<float> values(2 * n);
  for (int i = 0; i < 2 * n; ++i) values[i] = i % 97;
  const float* two = upload(values);
  const std::vector<const float*> planes{two, two + n, upload(std::vector<float>(n, 2))};
  const Layers layers{upload(planes), 3, 0.5F, upload(std::vector<float>(n))};
  mix<<<(n + 255) / 256, 256>>>(layers, n);
  return cudaDeviceSynchronize();
}
