// NVRTC or nvcc: which of them an instance is compiled with.
#pragma once

#include "measure/workers/compile_pool.hpp"

namespace varitune {

struct CompilerChoice {
  /// A line for the user, where nvcc is to take NVRTC's place.
  std::optional<std::string> turns_to_nvcc;
  /// The compiler's warnings on the baseline, or why nvcc is no help.
  std::vector<std::string> warnings;
};

/// Compiles the baseline, the reference and the generators. It tries nvcc where NVRTC fails on one.
CompilerChoice choose_compiler(CompilePool& pool, const Instance& instance, CompileMode mode);

}  // namespace varitune
