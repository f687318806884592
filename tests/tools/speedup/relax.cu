// A kernel with x along the rows, launched in each of CUDA's ways. It prints a hash of the results.
// usage: app [ROWS] [in_place]
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

__constant__ float weight;

__global__ void relax(float* out, const float* in, int rows, int columns, int step) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x,
            column = blockIdx.y * blockDim.y + threadIdx.y;
  if (row < rows && column < columns)
    out[row * columns + column] = weight * in[row * columns + column] + step;
}

int main(int argc, char** argv) {
  int rows = argc > 1 ? std::atoi(argv[1]) : 2000, columns = 2048, step = 0;
  std::vector<float> host(static_cast<size_t>(rows) * columns);
  for (size_t i = 0; i < host.size(); ++i) host[i] = static_cast<float>(i % 977);
  const size_t bytes = host.size() * sizeof(float);
  float *in, *out;
  cudaMalloc(&in, bytes);
  cudaMalloc(&out, bytes);
  cudaMemcpy(in, host.data(), bytes, cudaMemcpyHostToDevice);
  if (argc > 2) out = in;
  const dim3 block(32, 8), grid((rows + 31) / 32, columns / 8);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  const auto next = [&] {
    if (const cudaError_t error = cudaPeekAtLastError())
      std::printf("step %d: %s\n", step, cudaGetErrorName(error));
    std::swap(in, out);
    const float now = 0.5f + 0.01f * static_cast<float>(++step);
    cudaStreamSynchronize(stream);
    cudaMemcpyToSymbol(weight, &now, sizeof now);
  };
  const auto launch = [&] { relax<<<grid, block, 0, stream>>>(out, in, rows, columns, step); };
  const auto run = [&](cudaGraph_t graph) {
    cudaGraphExec_t ready;
    cudaGraphInstantiate(&ready, graph);
    cudaGraphLaunch(ready, stream);
    next();
  };

  next(), next();
  for (int i = 0; i < 20; ++i) launch(), next();
  std::thread(launch).join(), next();
  const cudaLaunchConfig_t config{grid, block, 0, stream};
  cudaLaunchKernelEx(&config, relax, out, in, rows, columns, step), next();
  cudaGraph_t graph;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  launch();
  cudaStreamEndCapture(stream, &graph);
  run(graph);

  // A node that is read back, and set to fewer rows.
  void* arguments[] = {&out, &in, &rows, &columns, &step};
  cudaKernelNodeParams node_parameters{reinterpret_cast<void*>(relax), grid, block, 0, arguments};
  cudaGraphNode_t node;
  cudaGraphCreate(&graph, 0);
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &node_parameters);
  run(graph);
  std::printf("read back: %d\n", cudaGraphKernelNodeGetParams(node, &node_parameters));
  rows /= 2;
  node_parameters.kernelParams = arguments;
  cudaGraphKernelNodeSetParams(node, &node_parameters);
  run(graph);

  cudaMemcpy(host.data(), in, bytes, cudaMemcpyDeviceToHost);
  size_t hash = 0;
  for (const float value : host) hash = 31 * hash + std::hash<float>()(value);
  std::printf("%zx %s\n", hash, cudaGetErrorName(cudaGetLastError()));
}
