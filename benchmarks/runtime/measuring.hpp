// What the benchmarks of the run-time library share.
#pragma once

#include <cuda_runtime_api.h>

#include <algorithm>
#include <chrono>
#include <functional>

#include "launch/device/cuda/driver.hpp"

namespace varitune {

using Clock = std::chrono::steady_clock;

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw Error(cudaGetErrorString(status));
}

inline double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

inline double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

/// Device memory, which the end of the process frees.
inline void* allocate(std::size_t size) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, size));
  check(cudaMemset(memory, 0, size));
  return memory;
}

inline cudaGraph_t record(cudaStream_t stream, int launches, const std::function<void()>& launch) {
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int i = 0; i < launches; ++i) launch();
  cudaGraph_t graph = nullptr;
  check(cudaStreamEndCapture(stream, &graph));
  return graph;
}

/// A graph gives away the very function that the library launches.
inline CUDA_KERNEL_NODE_PARAMS bare_launch_of(cudaStream_t stream,
                                              const std::function<void()>& launch) {
  cudaGraphNode_t node = nullptr;
  std::size_t count = 1;
  check(cudaGraphGetNodes(record(stream, 1, launch), &node, &count));
  void* query = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuGraphKernelNodeGetParams", &query, CUDA_VERSION, 0));
  CUDA_KERNEL_NODE_PARAMS bare{};
  cuda::check(reinterpret_cast<decltype(&cuGraphKernelNodeGetParams)>(query)(node, &bare),
              "reading the graph");
  return bare;
}

}  // namespace varitune
