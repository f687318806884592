#include "measure/profile/code_map.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <varitune/error.hpp>
#include "launch/compile/compiler.hpp"
#include "testing/testing.hpp"

namespace varitune {
namespace {

constexpr const char* helper_source = R"(__device__ inline float fetch(const float* in, int at) {
  return __ldg(in + at);
})";

constexpr const char* main_source = R"(#include "parts/helper.cuh"
__global__ void k(const float* in, float* out, int* count) {
  __shared__ float tile[64];
  float own[16], unused = 0;
  for (int i = 0; i < 16; ++i) own[(i + *count) % 16] = i;
  tile[threadIdx.x] = fetch(in, threadIdx.x);
  __syncthreads();
  atomicAdd(count, threadIdx.x);
  const float x = out[threadIdx.x];
  const double wide = x * 0.3;
  unused += in[7] * in[9];
  const float sine = __sinf(x);
  out[0] = wide + sine + own[threadIdx.x] + tile[1];
}
__global__ void other(double* out) {
  out[0] = pow(out[1], out[2]);
  out[8] = pow(out[9], out[10]);
  out[4] = out[5] / out[6];
})";

struct Target {
  int arch;
  bool with_nvcc;
};

class CodeMap : public ::testing::TestWithParam<Target> {
 protected:
  Binary compile() {
    const auto [arch, with_nvcc] = GetParam();
    const auto compiler = make_gpu_compiler(arch, with_nvcc);
    const Compilation compiled = compiler->compile(program, CompileMode::alone);
    if (!compiled.binary) throw Error(compiled.log);
    return *compiled.binary;
  }

  void SetUp() override {
    if (GetParam().with_nvcc && !has_nvcc()) GTEST_SKIP() << "no nvcc";
  }

  Program program{.sources = std::make_shared<Sources>(
                      Sources{{"../k.cu", main_source}, {"../parts/helper.cuh", helper_source}}),
                  .main = "../k.cu",
                  .options = {"-lineinfo"},
                  .entries = {"k", "other"}};
};

INSTANTIATE_TEST_SUITE_P(Compilers, CodeMap,
                         ::testing::Values(Target{75, false}, Target{90, false}, Target{90, true}));

TEST_P(CodeMap, FindsEachKindOfInstructionOnTheUsersOwnLine) {
  const Binary binary = compile();
  std::map<std::string_view, std::set<SourceLine>> found;
  for (const Instruction& each : map_code(program, binary.image, binary.lowered.at("k"))) {
    if (!each.chain.empty()) found[each.kind].insert(each.chain.back());
  }
  for (const auto& [kind, line] :
       {std::pair("local", 5), std::pair("shared", 6), std::pair("barriers", 7),
        std::pair("atomics", 8), std::pair("doubles", 10), std::pair("special", 12),
        std::pair("stores", 13)}) {
    EXPECT_TRUE(found[kind].contains({"../k.cu", line})) << kind;
  }
  EXPECT_TRUE(found["loads"].contains({"../parts/helper.cuh", 2}));
  EXPECT_EQ(found["barriers"].size(), 1U);
  for (const auto& [kind, lines] : found) {
    EXPECT_FALSE(lines.contains({"../k.cu", 11})) << "dropped code has " << kind;
    EXPECT_FALSE(lines.contains({"../k.cu", 15})) << "another kernel's code has " << kind;
  }
}

TEST_P(CodeMap, KeepsTheCallsOfInlinedCode) {
  const Binary binary = compile();
  const auto lines = sum_lines(map_code(program, binary.image, binary.lowered.at("k")), {});
  const auto helper = std::ranges::find(lines, "../parts/helper.cuh", &Profile::Line::file);
  ASSERT_NE(helper, lines.end());
  ASSERT_EQ(helper->callers.size(), 1U);
  EXPECT_EQ(helper->callers[0].line, 6);
  EXPECT_EQ(std::ranges::count_if(lines, [](const auto& line) { return !line.callers.empty(); }),
            1);
}

TEST_P(CodeMap, SharesARoutineOfTheCompilerAmongTheLinesThatCallIt) {
  const Binary binary = compile();
  const std::vector<Instruction> code = map_code(program, binary.image, binary.lowered.at("other"));
  // Line 16 runs three times as often as the others, and each routine's instructions once.
  std::map<std::uint64_t, Measurements> counts;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const bool is_often = !code[at].chain.empty() && code[at].chain.back().second == 16;
    counts[at * Instruction::size] = {{"instructions", is_often ? 3 : 1},
                                      {"in_routine", !code[at].calls.empty()}};
  }
  std::map<int, double> in_routines;
  for (const Profile::Line& line : sum_lines(code, counts))
    in_routines[line.line] += line.measurements.at("in_routine");
  EXPECT_GT(in_routines[17], 20);
  EXPECT_NEAR(in_routines[16] / in_routines[17], 3, 0.01);
  EXPECT_GT(in_routines[18], 20);
  EXPECT_EQ(in_routines[0], 0);
}

TEST_P(CodeMap, RefusesACubinThatIsCutShort) {
  const Binary binary = compile();
  EXPECT_ERROR(Error, map_code(program, binary.image.substr(0, 900), "k"), "cut short");
}

}  // namespace
}  // namespace varitune
