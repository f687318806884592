// Variants of random kernels leave the same bits as their originals.
#include <fmt/format.h>

#include "interpreter.hpp"
#include "launch/compile/elf.hpp"
#include "rig/on_gpu.hpp"
#include "rig/toolchain.hpp"
#include "testing/testing.hpp"

namespace varitune::ptx::rig {
namespace {

class RandomKernels : public testing::TestWithParam<int> {};

TEST_P(RandomKernels, VariantsGiveTheSameBitsInTheInterpreter) {
  int compared = 0;
  for (int seed = 5 * GetParam(); seed < 5 * GetParam() + 5; ++seed) {
    const RandomKernel kernel = random_kernel(seed, true);
    // With every rounding spelt out, the interpreter need not know what ptxas would fuse.
    const std::string ptx = source_to_ptx(kernel.source, {"-arch=compute_80", "--fmad=false"});
    const std::vector<std::uint32_t> expected = interpret(ptx, kernel, {});
    ASSERT_NE(expected, random_words(expected.size(), 1)) << "nothing was written";
    Random random(seed);
    for (int i = 0; i < 4; ++i) {
      const Options options = random_options(kernel, random);
      SCOPED_TRACE(fmt::format("seed {}, try {}: {}", seed, i, describe(options)));
      const Rewritten variant =
          rewrite(ptx, RandomKernel::entry, kernel.launch.block, options, rewriting_target(80));
      EXPECT_FALSE(test::mentions(variant.declined, {"does not compile"})) << variant.declined;
      if (!variant) continue;
      ++compared;
      EXPECT_NO_THROW(EXPECT_TRUE(interpret(variant.ptx, kernel, options.geometry) == expected));
      if (i == 0) {
        EXPECT_NO_THROW(cubin_of(variant.ptx));
      }
    }
  }
  EXPECT_GE(compared, 5);
}

INSTANTIATE_TEST_SUITE_P(Seeds, RandomKernels, testing::Range(0, 6));

// An unchanged kernel has only its rounding pinned, so any other instruction is a wrong guess.
TEST(RandomKernelsAssembled, AreRoundedAsPtxasRoundsTheOriginal) {
  const auto count_fused = [](const std::string& ptx) {
    constexpr std::size_t instruction_bytes = 16;
    constexpr unsigned ffma = 0x23, opcode_bits = 0x1ff;
    const std::string cubin = cubin_of(ptx, 90);
    const std::string_view code = elf::section(cubin, ".text.random");
    int count = 0;
    for (std::size_t at = 0; at < code.size(); at += instruction_bytes)
      count += (elf::read<std::uint16_t>(code, at) & opcode_bits) == ffma;
    return count;
  };
  for (const int seed : {1, 4, 5, 7, 10, 13, 16, 25, 42, 123, 135, 600356}) {
    const RandomKernel kernel = random_kernel(seed, false);
    const std::string ptx = source_to_ptx(kernel.source);
    const Rewritten same = rewrite(ptx, RandomKernel::entry, kernel.launch.block, {});
    ASSERT_EQ(same.declined, "") << seed;
    EXPECT_EQ(count_fused(same.ptx), count_fused(ptx)) << seed;
  }
}

TEST(RandomKernelsOnGpu, VariantsGiveTheSameBits) {
  REQUIRE_GPU();
  const Comparison found = compare_random_kernels(0, 150, 300);
  EXPECT_EQ(found.different, std::vector<std::string>{});
  EXPECT_EQ(found.variants, 150U);
}

void expect_same_bits(std::initializer_list<int> seeds, std::size_t fewest_variants) {
  for (const int seed : seeds) {
    const Comparison found = compare_random_kernel(seed);
    EXPECT_EQ(found.different, std::vector<std::string>{});
    EXPECT_GE(found.variants, fewest_variants) << seed;
  }
}

// In these, threads return from a loop of their own length, and the others go on to barriers.
TEST(RandomKernelsOnGpu, LanesThatWaitAtDifferentBarriersStayInStep) {
  REQUIRE_GPU();
  expect_same_bits({200102, 300017}, 4);
}

// In these, two products meet in a sum. One has other uses, or comes from before a call.
TEST(RandomKernelsOnGpu, CompetingProductsKeepTheirRounding) {
  REQUIRE_GPU();
  expect_same_bits({600356, 702040}, 5);
}

}  // namespace
}  // namespace varitune::ptx::rig
