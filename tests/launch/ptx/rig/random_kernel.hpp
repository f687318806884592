// Seeded random kernels that are free of races, and random rewrites of them.
#pragma once

#include <cstdint>

#include "core/support/random.hpp"
#include "launch/ptx/ptx.hpp"

namespace varitune::ptx::rig {

/// Its entry is `random(unsigned* out, const unsigned* in, int width, int height, float scale)`.
/// It reads `input_words` of `in`, and every order of its threads leaves the same bits in `out`.
struct RandomKernel {
  static constexpr std::size_t input_words = 4096;
  static constexpr const char* entry = "random";

  std::string source;
  Launch launch;
  std::int32_t width = 0, height = 0;  // the threads that work, which fill no whole blocks
  float scale = 0;
  std::size_t output_words = 0;
  bool cooperates = false, uses_warps = false, has_table = false;
};

/// With `small`, the grid has two blocks, which suits the interpreter.
RandomKernel random_kernel(std::uint64_t seed, bool small);
std::vector<std::uint32_t> random_words(std::size_t count, std::uint64_t seed);

/// Options whose assumptions hold for the kernel's launch. A rewrite may still decline them.
Options random_options(const RandomKernel& kernel, Random& random);
std::string describe(const Options& options);

}  // namespace varitune::ptx::rig
