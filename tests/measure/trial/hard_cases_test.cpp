// Variants that are right on ordinary inputs, and on the scalars of their space, and nowhere else.
#include <numeric>

#include "examined.hpp"

namespace varitune::test {
namespace {

using enum Status;

class HardCases : public Examined {};

TEST_P(HardCases, IntegersTakeTheirWholeRange) {
  const ProblemResult result =
      examine({"const unsigned char* pixel, const int* word, long long* out",
               {buffer("pixel", "uint8"), buffer("word", "int32"), buffer("out", "int64")},
               R"(
    const int p = mode == 2 ? (signed char)pixel[i] : pixel[i];
    const int w = mode == 3 ? (short)word[i] : word[i];
    out[i] = p + (mode == 1 ? (long long)(w / 4.0) : mode == 4 ? w >> 2 : w / 4LL);)",
               5});
  EXPECT_TRUE(are_right(result, 2));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"'pixel' has values from 0 to 255", "fill"}));
  EXPECT_TRUE(came_to(mode(result, 3), wrong_result, {"from -2147483648 to 2147483647"}));
  EXPECT_TRUE(came_to(mode(result, 4), wrong_result, {"'word' has values from -100"}));
}

TEST_P(HardCases, FloatsAreLargeAndSmallUnlessAFillRulesThatOut) {
  Kernel kernel{"const float* in, float* out",
                {buffer("in"), buffer("out")},
                R"(
    const float x = in[i];
    out[i] = mode == 1 ? 2 / (1 + expf(-2 * x)) - 1 : tanhf(x);
    if (mode == 2) out[i] = (expf(2 * x) - 1) / (expf(2 * x) + 1);
    if (mode == 3 && fabsf(x) < 1e-4f) out[i] = 0;)",
                4};
  const ProblemResult result = examine(kernel);
  EXPECT_TRUE(are_right(result, 2));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"'in' has values from -300 to 300", "nan"}));
  EXPECT_TRUE(came_to(mode(result, 3), wrong_result, {"from -0.001 to 0.001"}));
  kernel.arguments[0] = buffer("in", "float32", R"("fill": {"uniform": [0.5, 2]})");
  EXPECT_TRUE(are_right(examine(kernel), 4));
}

TEST_P(HardCases, ZerosReachMasksAndDivisions) {
  const ProblemResult result = examine({"const float* in, const int* mask, float* out",
                                        {buffer("in"), buffer("mask", "int32"), buffer("out")},
                                        R"(
    const float x = in[i], sign = mode == 1 ? x / fabsf(x) : (x > 0) - (x < 0);
    out[i] = mask[i] != 0 || mode == 2 ? x + sign : 0;)",
                                        3});
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result, {"'in' has zeros"}));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"'mask' has zeros"}));
}

TEST_P(HardCases, AThresholdThatOrdinaryInputsMissIsNotBlind) {
  const ProblemResult result = examine({"const float* in, float* out",
                                        {buffer("in"), buffer("out")},
                                        "out[i] = in[i] > 5 ? in[i] * (mode == 2 ? 2 : 1) : 0;",
                                        3});
  EXPECT_TRUE(are_right(result, 2));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result));
  EXPECT_TRUE(result.blind.empty());
}

TEST_P(HardCases, ScalarsAndFlagsTakeOtherValues) {
  const ProblemResult result =
      examine({"const float* in, float* out, float alpha, float beta, bool negate, int shift",
               {buffer("in"), buffer("out"), scalar("alpha", "float32", "1"),
                scalar("beta", "float32", "1"), scalar("negate", "bool", "false"),
                scalar("shift", "int32", "0")},
               R"(
    const float x = in[mode == 4 ? i : (i + shift) % 256];
    const float y = mode == 1 ? fmaf(alpha, x, beta) : mode == 2 ? beta * x + alpha : alpha * x + beta;
    out[i] = negate && mode != 3 ? -y : y;)",
               5});
  EXPECT_TRUE(are_right(result, 2));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"where 'alpha' is", "from the problem"}));
  EXPECT_TRUE(came_to(mode(result, 3), wrong_result, {"where 'negate' is"}));
  EXPECT_TRUE(came_to(mode(result, 4), wrong_result, {"where 'shift' is 1"}));
  EXPECT_TRUE(needs_of(result, 1).scalars.empty());
}

TEST_P(HardCases, ARangeThatIsTurnedInsideOutRejectsNothing) {
  const ProblemResult result = examine(
      {"const float* in, float* out, float low, float high",
       {buffer("in"), buffer("out"), scalar("low", "float32", "0.2"),
        scalar("high", "float32", "0.8")},
       "out[i] = mode == 1 ? fmaxf(fminf(in[i], high), low) : fminf(fmaxf(in[i], low), high);",
       2});
  EXPECT_TRUE(are_right(result, 2));
  EXPECT_TRUE(needs_of(result, 0).scalars.empty());
  EXPECT_EQ(needs_of(result, 1).scalars.size(), 2);
}

TEST_P(HardCases, AScalarThatTheReferenceCannotVaryIsANeed) {
  const ProblemResult result = examine({"const float* in, float* out, int rows",
                                        {buffer("in"), buffer("out"), scalar("rows", "int32", "8")},
                                        "if (i < 32 * rows) out[i] = in[i];",
                                        2});
  EXPECT_EQ(needs_of(result, 1).scalars, (Values{{"rows", 8}}));
}

TEST_P(HardCases, AScalarThatTheReferenceIgnoresIsANeed) {
  const ProblemResult result =
      tune(R"(
    __global__ void k(const float* in, float* out, float scale, float shift) {
      out[threadIdx.x] = scale * in[threadIdx.x] + (MODE == 1 ? 3 : shift);
    }
    __global__ void plain(const float* in, float* out, float, float shift) {
      out[threadIdx.x] = 0.5f * in[threadIdx.x] + shift;
    })",
           fmt::format(R"("parameters": {{"MODE": [0, 1]}}, "arguments": [{}, {}, {}, {}],
      "launch": {{"block": [256], "grid": [1]}}, "reference": {{"entry": "plain", "block": [256], "grid": [1]}})",
                       buffer("in"), buffer("out"), scalar("scale", "float32", "0.5"),
                       scalar("shift", "float32", "3")));
  EXPECT_EQ(needs_of(result, 0).scalars, (Values{{"scale", 0.5}}));
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result, {"where 'shift' is"}));
}

TEST_P(HardCases, OneBufferMayServeAsTwoOnlyWhereThatPassed) {
  const ProblemResult result = examine({"const volatile float* in, volatile float* out",
                                        {buffer("in"), buffer("out")},
                                        R"(
    if (mode == 1) out[i] = 0;
    out[i] = mode == 1 ? out[i] + 2 * in[i] : 2 * in[i];)",
                                        2});
  EXPECT_EQ(needs_of(result, 0).in_place, (std::vector<InPlace>{{"out", "in"}}));
  EXPECT_TRUE(needs_of(result, 1).in_place.empty());
}

TEST_P(HardCases, ACallersDataIsVariedAndNeverShown) {
  Tuner tuner = tuner_for({"const float* in, float* out",
                           {buffer("in"), buffer("out")},
                           R"(
    out[i] = mode == 2 ? in[i] : mode == 3 ? 0 : fmaxf(in[i], 0);)",
                           4});
  const std::vector<float> data(256, 73519.25F);
  tuner.set_input("in", data);
  tuner.set_reference([&](const HostBuffers& buffers) {
    std::ranges::copy(data, buffers.get<float>("out").begin());
  });
  const ProblemResult result = tuner.run(options).at(0);
  EXPECT_TRUE(are_right(result, 2));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"from -1 to 1", "the baseline stood in"}));
  EXPECT_TRUE(came_to(mode(result, 3), wrong_result, {"the first is at [0]"}));
  EXPECT_FALSE(mentions(warnings + notices, {"73519"}));
  for (const auto& file : std::filesystem::recursive_directory_iterator(*options.cache_dir)) {
    EXPECT_FALSE(file.is_regular_file() && mentions(read_file(file), {"73519.2"})) << file;
  }
}

TEST_P(HardCases, AFileIsVariedWhereItIsASample) {
  scratch.write("in.raw", std::string(128, 7) + std::string(64, 90) + std::string(64, 3));
  Kernel kernel{"const unsigned char* in, int* out",
                {buffer("in", "uint8", R"("fill": {"file": "in.raw"})"), buffer("out", "int32")},
                "out[i] = mode == 1 ? (signed char)in[i] : in[i];",
                2};
  EXPECT_TRUE(are_right(examine(kernel), 2));
  kernel.arguments[0] = buffer("in", "uint8", R"("fill": {"file": "in.raw", "sample": true})");
  EXPECT_TRUE(came_to(mode(examine(kernel), 1), wrong_result, {"from 0 to 255"}));
}

TEST_P(HardCases, ACallersSortedDataStaysSorted) {
  Tuner tuner = tuner_for({"const float* in, float* out",
                           {buffer("in"), buffer("out")},
                           R"(
    const float next = in[min(i + 1, 255)];
    out[i] = mode == 1 ? next : fmaxf(in[i], next);)",
                           2});
  std::vector<float> data(256);
  std::iota(data.begin(), data.end(), 1.0F);
  tuner.set_input("in", data);
  EXPECT_TRUE(are_right(tuner.run(options).at(0), 2));
}

TEST_P(HardCases, BiasAndLostTermsShowInSixteenBits) {
  const ProblemResult result =
      examine({"const __nv_bfloat16* in, __nv_bfloat16* out",
               {buffer("in", "bfloat16", "", 256 * 128), buffer("out", "bfloat16")},
               R"(
    float sum = 0;
    for (int k = 0; k < (mode == 3 ? 127 : 128); ++k) {
      const float x = __bfloat162float(in[128 * i + (mode == 1 ? 127 - k : k)]);
      sum += x * x;
    }
    out[i] = __float2bfloat16(sum / (mode == 2 ? 125 : 128));)",
               4});
  EXPECT_TRUE(are_right(result, 2));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"too large on average"}));
  EXPECT_TRUE(came_to(mode(result, 3), wrong_result));
}

TEST_P(HardCases, IndicesCostARightKernelNothing) {
  EXPECT_TRUE(are_right(examine({"const float* table, const int* index, float* out",
                                 {buffer("table"), buffer("index", "int32"), buffer("out")},
                                 "out[i] = table[mode == 1 ? index[i] & 255 : index[i]];",
                                 2}),
                        2));
  EXPECT_FALSE(mentions(warnings, {"left out"}));
}

// The reference counts in shared memory, where a negative bin neither faults nor does damage.
TEST_P(HardCases, IndicesOfASharedArrayCostARightKernelNothing) {
  for (const auto& [type, declared, bin] : {std::tuple("int32", "int", "in[i] % 4"),
                                            std::tuple("float32", "float", "int(in[i] * 3)")}) {
    const ProblemResult result =
        examine({fmt::format("const {}* in, int* bins", declared),
                 {buffer("in", type), buffer("bins", "int32", R"("role": "inout")", 4)},
                 fmt::format(R"(
    __shared__ int mine[4];
    if (threadIdx.x < 4) mine[threadIdx.x] = 0;
    __syncthreads();
    const int bin = {};
    if (mode == 0) atomicAdd(&mine[bin], 1);
    if (mode > 0 && (mode == 1 || in[i] != 0)) atomicAdd(&bins[bin], 1);
    __syncthreads();
    const int t = threadIdx.x;
    if (t < 4) atomicAdd(&bins[t], mine[t]);)",
                             bin),
                 3});
    EXPECT_TRUE(are_right(result, 2)) << type;
    EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"'in' has zeros"})) << type;
  }
}

TEST_P(HardCases, EachInputKeepsToItsOwnDomain) {
  const ProblemResult result = examine({"const float* x, const float* y, float* out",
                                        {buffer("x"), buffer("y"), buffer("out")},
                                        R"(
    const float root = mode == 1 ? sqrtf(fabsf(x[i])) : sqrtf(x[i]);
    out[i] = root * (mode == 2 ? fabsf(y[i]) : y[i]);)",
                                        3});
  EXPECT_TRUE(are_right(result, 2));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"where 'y' has values from -1 to 1"}));
}

TEST_P(HardCases, AnOverflowOfTheReferenceCostsAWiderVariantNothing) {
  EXPECT_TRUE(are_right(examine({"const int* in, int* out",
                                 {buffer("in", "int32"), buffer("out", "int32")},
                                 R"(
    long long wide = 0;
    for (int k = 0; k < 64; ++k) wide += in[(i + k) % 256];
    out[i] = (mode == 1 ? wide : (int)wide) / 64;)",
                                 2}),
                        2));
}

TEST_P(HardCases, AtomicsMayLandInAnyOrder) {
  EXPECT_TRUE(are_right(examine({"const float* in, float* sums",
                                 {buffer("in"), buffer("sums", "float32", R"("role": "inout")", 4)},
                                 R"(
    const int from = mode == 1 ? 255 - i : i;
    atomicAdd(&sums[from % 4], in[from]);)",
                                 2}),
                        2));
}

ON_EACH_DEVICE(HardCases);

}  // namespace
}  // namespace varitune::test
