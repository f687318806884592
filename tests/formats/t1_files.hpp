// One small kernel, described in each dialect of T1.
#pragma once

#include <string>

#include "testing/testing.hpp"

namespace varitune::test {

/// It adds to its output, as kernels do whose files call that "WriteOnly".
inline constexpr const char* scale_source = R"(
extern "C" __global__ void scale(const float* in, float* out, int* calls, float factor, int n) {
  int first = (blockIdx.x * blockDim.x + threadIdx.x) * ITEMS;
  for (int i = first; i < first + ITEMS && i < n; ++i) out[i] += in[i] * (ITEMS == 4 ? 1 : factor);
  if (first == 0) *calls = ITEMS;
})";

inline constexpr const char* ktt_file = R"({
  "ConfigurationSpace": {
    "TuningParameters": [
      {"Name": "THREADS", "Type": "uint", "Values": "[32]"},
      {"Name": "ITEMS", "Type": "uint", "Values": "[2**k for k in range(4)]"}
    ],
    "Conditions": [{"Parameters": ["ITEMS"], "Expression": "THREADS * ITEMS <= 128"}]
  },
  "Search": {"Name": "Deterministic"},
  "KernelSpecification": {
    "Language": "CUDA", "KernelName": "scale", "KernelFile": "scale.cu",
    "CompilerOptions": [""],
    "GlobalSizeType": "OpenCL", "GlobalSize": {"X": "256 // ITEMS"}, "LocalSize": {"X": "THREADS"},
    "Arguments": [
      {"Name": "in", "Type": "float", "MemoryType": "Vector", "Size": 256, "TypeSize": 4,
       "AccessType": "ReadOnly", "FillType": "Generator", "DataSource": "i % 7"},
      {"Name": "out", "Type": "float", "MemoryType": "Vector", "Size": 256,
       "AccessType": "WriteOnly", "FillType": "Constant", "FillValue": 1.0},
      {"Name": "calls", "Type": "int32", "MemoryType": "Vector", "Size": 1,
       "FillType": "Random", "FillValue": 9, "RandomSeed": 5},
      {"Type": "float", "MemoryType": "Scalar", "FillValue": 0.5},
      {"Name": "n", "Type": "int32", "MemoryType": "Scalar", "FillValue": 256}
    ],
    "ReferenceArguments": [
      {"Name": "expected", "TargetName": "out", "FillType": "Generator",
       "DataSource": "1 + i % 7 / 2", "ValidationThreshold": 0.01}
    ]
  }
})";

inline constexpr const char* weigh_source = R"(
#if !defined(kernel_tuner) || block_size_y != 1 || grid_size_x * block_size_x * tile < 100
#error a macro of Kernel Tuner's is missing
#endif
__constant__ float weights[16];
__global__ void weigh(float* out, const float* in, const float* passed) {
  if (passed[2] != weights[2]) __trap();
  int first = (blockIdx.x * block_size_x + threadIdx.x) * tile;
#pragma unroll loop_unroll_factor
  for (int i = 0; i < tile; ++i) {
    if (first + i < 100) out[first + i] = in[first + i + tile] * weights[tile];
  }
})";

inline constexpr const char* kernel_tuner_file = R"json({
  "ConfigurationSpace": {
    "TuningParameters": [
      {"Name": "block_size_x", "Type": "int", "Values": "[32]", "Default": 7},
      {"Name": "tile", "Type": "int", "Values": "[1] + list(range(2, 4))", "Default": 2},
      {"Name": "loop_unroll_factor", "Type": "int", "Values": "[0]"}
    ],
    "Conditions": []
  },
  "KernelSpecification": {
    "Language": "CUDA", "KernelName": "weigh", "KernelFile": "weigh.cu",
    "CompilerOptions": ["-std=c++11"],
    "GlobalSize": {"X": "99999"}, "LocalSize": {"X": "99"},
    "ProblemSize": [100], "GridDivX": ["block_size_x", "tile"], "Stream": null,
    "Arguments": [
      {"Name": "out", "Type": "float", "MemoryType": "Vector", "Size": "ProblemSize[0]",
       "FillType": "Constant", "FillValue": 0},
      {"Name": "in", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly",
       "Size": "ProblemSize[0] + max(tile)", "FillType": "Random", "FillValue": 9},
      {"Name": "weights", "Type": "float", "MemoryType": "Vector", "AccessType": "ReadOnly",
       "MemType": "Constant", "Size": "len(tile) + 1", "FillType": "Random"}
    ]
  }
})json";

/// `text` with the first `from` replaced.
inline std::string edited(std::string text, const std::string& from, const std::string& to) {
  const std::size_t at = text.find(from);
  if (at != std::string::npos) return text.replace(at, from.size(), to);
  ADD_FAILURE() << "the text has no " << from;
  return text;
}

}  // namespace varitune::test
