// Each kernel takes MODE as an argument, so that one compile serves all of its faults.
#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

using enum Status;

class Validation : public OnEachDevice {
 protected:
  /// A space of `modes` variants over `in` and `out`, 100 elements each. Mode 0 is the reference.
  ProblemResult tune_modes(std::string_view source, int modes, std::string_view type,
                           std::string_view fill, std::string_view more = R"("role": "out")") {
    return tune(source, fmt::format(R"j(
      "parameters": {{"MODE": "range({0})"}},
      "arguments": [{{"name": "in", "type": "{1}", "shape": [4, 25], "fill": {2}}},
                    {{"name": "out", "type": "{1}", "shape": [4, 25], {3}}},
                    {{"name": "mode", "type": "int32", "value": "MODE"}}],
      "launch": {{"block": [100], "grid": [1]}}, "reference": {{"parameters": {{}}}})j",
                                    modes, type, fill, more));
  }
};

TEST_P(Validation, FindsUnwrittenElementsWhateverTheirRightValue) {
  const ProblemResult result =
      tune_modes(R"(
    __global__ void k(const unsigned char* in, unsigned char* out, int mode) {
      const int skipped[] = {-1, 0xFF, 0x5A, 0};
      if (in[threadIdx.x] != skipped[mode]) out[threadIdx.x] = in[threadIdx.x];
    })",
                 4, "uint8", R"({"expression": "[7, 255, 90, 0][i % 4]"})");
  EXPECT_TRUE(came_to(mode(result, 0), ok));
  EXPECT_TRUE(mode(result, 0).validated);
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result,
                      {"'out'", "25 of 100", "[0][1]", "should be 255", "unwritten"}));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"[0][2]", "should be 90"}));
  EXPECT_TRUE(came_to(mode(result, 3), wrong_result, {"[0][3]", "should be 0"}));
  EXPECT_FALSE(mode(result, 3).timing);
}

TEST_P(Validation, MatchesNanAndInfinityInKindAlone) {
  const ProblemResult result =
      tune_modes(R"(
    __global__ void k(const float* in, float* out, int mode) {
      const int i = threadIdx.x;
      const float nan = __int_as_float(0x7FC00000), inf = __int_as_float(0x7F800000);
      out[i] = i == 1 ? nan : i == 2 ? inf : in[i];
      if (mode == 1 && i == 1) out[i] = __int_as_float(0x7FC00123);
      if (mode == 2 && i == 1) out[i] = 1;
      if (mode == 3 && i == 2) out[i] = -inf;
      if (mode == 4 && i == 2) out[i] = 3e38f;
      if (mode == 5 && i == 30) out[i] = nan;
      if (mode == 6 && i == 30) out[i] = inf;
      if (mode == 7 && i == 30) out[i] *= 1.09f;
      if (mode == 8 && i == 30) out[i] *= 1.11f;
    })",
                 9, "float32", R"({"constant": 2})", R"("role": "out", "tolerance": {"rel": 0.1})");
  for (const int right : {0, 1, 7}) EXPECT_TRUE(came_to(mode(result, right), ok)) << right;
  for (const int wrong : {2, 3, 4, 5, 6})
    EXPECT_TRUE(came_to(mode(result, wrong), wrong_result)) << wrong;
  EXPECT_TRUE(
      came_to(mode(result, 8), wrong_result, {"1 of 100", "[1][5]", "is 2.22 and should be 2"}));
}

TEST_P(Validation, TellsLargeIntegersThatDifferByOne) {
  const ProblemResult result = tune_modes(R"(
    __global__ void k(const long long* in, long long* out, int mode) {
      out[threadIdx.x] = in[threadIdx.x] + (threadIdx.x == 99 ? mode : 0);
    })",
                                          2, "int64", R"({"constant": "-2**62"})");
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result,
                      {"is -4611686018427387903", "should be -4611686018427387904"}));
}

TEST_P(Validation, ComparesHalvesByValue) {
  const ProblemResult result = tune_modes(R"(
    __global__ void k(const unsigned short* in, unsigned short* out, int mode) {
      out[threadIdx.x] = in[threadIdx.x] + 2 * mode;  // a step is 1/1024 between 1 and 2
    })",
                                          3, "float16", R"({"uniform": [1, 1.9]})",
                                          R"("role": "out", "tolerance": {"abs": 0.003})");
  EXPECT_TRUE(came_to(mode(result, 1), ok));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"100 of 100"}));
}

TEST_P(Validation, FindsWritesWhereNoneBelong) {
  const ProblemResult result = tune_modes(R"(
    __global__ void k(char* in, char* out, int mode) {
      out[threadIdx.x] = in[threadIdx.x];
      if (threadIdx.x != 0) return;
      if (mode == 1) in[0] = 0;
      if (mode == 2) out[100] = 1;
      if (mode == 3) out[-2] = 0xFF;
      if (mode == 4) in[101] = 0x5A;
    })",
                                          6, "int8", R"({"constant": 5})");
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result,
                      {"'in' is an input", "1 of 100", "is 0 and should be 5"}));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"'out'", "outside", "byte 100 of 100"}));
  EXPECT_TRUE(came_to(mode(result, 3), wrong_result, {"'out'", "byte -2 of 100"}));
  EXPECT_TRUE(came_to(mode(result, 4), wrong_result, {"'in'", "outside"}));
  EXPECT_TRUE(came_to(mode(result, 5), ok));
}

TEST_P(Validation, FindsAWriteToAnyPartOfALargeInput) {
  const ProblemResult result = tune(R"(
    __global__ void k(int* in, int* out, int mode) {
      const int places[] = {0, 0, 400000, 799998};
      out[0] = in[0] + in[400000] + in[799998];
      if (mode % 4 != 0) in[places[mode % 4]] += mode < 4;
    })",
                                    R"j("parameters": {"MODE": "range(8)"},
      "arguments": [{"name": "in", "type": "int32", "shape": [799999], "fill": {"uniform": [1, 9]}},
                    {"name": "out", "type": "int32", "shape": [1], "role": "out"},
                    {"name": "mode", "type": "int32", "value": "MODE"}],
      "launch": {"block": [1], "grid": [1]}, "reference": {"parameters": {}})j");
  for (const int changing : {1, 2, 3})
    EXPECT_TRUE(came_to(mode(result, changing), wrong_result, {"'in' is an input", "1 of 799"}));
  for (const int harmless : {0, 4, 5, 6, 7}) EXPECT_TRUE(came_to(mode(result, harmless), ok));
}

TEST_P(Validation, FindsReadsOfSharedMemoryThatNothingWrote) {
  const ProblemResult result = tune_modes(R"(
    __global__ void k(const int* in, int* out, int mode) {
      __shared__ int top;
      if (mode == 0 && threadIdx.x == 0) top = 0;
      __syncthreads();
      atomicMax(&top, in[threadIdx.x]);
      __syncthreads();
      out[threadIdx.x] = top;
    })",
                                          2, "int32", R"({"uniform": [1, 100]})");
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result));
}

TEST_P(Validation, RestoresInoutBeforeEachCheck) {
  const ProblemResult result =
      tune_modes(R"(
    __global__ void k(const int* in, int* out, int mode) {
      if (mode != 1) out[threadIdx.x] ^= in[threadIdx.x];
    })",
                 3, "int32", R"({"uniform": [1, 100]})", R"("role": "inout")");
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result));
  EXPECT_TRUE(came_to(mode(result, 2), ok));
}

TEST_P(Validation, ChecksFinalistsOnOtherInputs) {
  // It is right for just the inputs that screening uses, which it learns from a first run.
  const auto source = [](int known) {
    return fmt::format(R"(
      __global__ void k(const int* in, int* out, int mode) {{
        out[threadIdx.x] = mode == 1 ? {} : in[0];
      }})",
                       known);
  };
  const char* fill = R"({"uniform": [1, 1000000000]})";
  const std::string message = mode(tune_modes(source(0), 2, "int32", fill), 1).message;
  const int known = std::stoi(message.substr(message.find("should be ") + 10));
  const ProblemResult result = tune_modes(source(known), 2, "int32", fill);
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result, {"second set of inputs"}));
  EXPECT_EQ(result.best->parameters.at("MODE"), 0);
  EXPECT_TRUE(came_to(mode(tune_modes(source(known), 2, "int32", fill), 1), wrong_result));
}

TEST_P(Validation, ComparesALeadingBoxInAnyOrder) {
  const char* source = R"(
    __global__ void k(int* count, float* rows, int mode) {
      const int i = threadIdx.x, place = mode == 0 ? i : 4 - i;
      *count = 5;
      rows[3 * place] = mode == 2 && i == 3 ? 2 : mode == 4 ? 1 + (4 - i) * 1e-6f : 1 + i * 1e-6f;
      rows[3 * place + 1] = mode == 3 && i == 3 ? 2 : i;
      rows[3 * place + 2] = mode;
    })";
  const auto space = [](std::string_view order) {
    return fmt::format(R"j("parameters": {{"MODE": "range(5)"}},
      "arguments": [{{"name": "count", "type": "int32", "shape": [1], "role": "out"}},
                    {{"name": "rows", "type": "float32", "shape": [8, 3], "role": "out",
                      "compare": {{"shape": ["count[0]", 2]{}}}}},
                    {{"name": "mode", "type": "int32", "value": "MODE"}}],
      "launch": {{"block": [5], "grid": [1]}}, "reference": {{"parameters": {{}}}})j",
                       order);
  };
  const ProblemResult any = tune(source, space(R"(, "order": "any")"));
  EXPECT_TRUE(came_to(mode(any, 1), ok));
  EXPECT_TRUE(came_to(mode(any, 2), wrong_result, {"1 of 5 rows", "(2, 3)"}));
  EXPECT_TRUE(came_to(mode(any, 3), wrong_result, {"1 of 5 rows"}));
  EXPECT_TRUE(came_to(mode(any, 4), ok));
  const ProblemResult ordered = tune(source, space(""));
  EXPECT_TRUE(came_to(mode(ordered, 0), ok));
  EXPECT_TRUE(came_to(mode(ordered, 1), wrong_result, {"4 of 10 elements", "[0][1]"}));
}

TEST_P(Validation, PoisonIsNoBoolean) {
  const ProblemResult result = tune_modes(
      "__global__ void k(const bool*, bool* out, int mode) { if (threadIdx.x >= mode) "
      "out[threadIdx.x] = true; }",
      2, "bool", R"({"constant": 1})", R"("role": "out", "compare": {"order": "any"})");
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result));
}

TEST_P(Validation, AVariantWithNoOutputIsNotValidated) {
  const ProblemResult result =
      tune_modes("__global__ void k(const int*, int* out, int) { if (out) out[threadIdx.x] = 1; }",
                 2, "int32", R"({"constant": 1})", R"("role": "out", "when": "MODE == 0")");
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result, {"no output"}));
}

TEST_P(Validation, SurvivesCrashesAndEndlessKernels) {
  options.timeout_s = 1;
  const ProblemResult result = tune_modes(R"(
    __global__ void k(const volatile int* in, int* out, int mode) {
      if (mode == 1) out[1ULL << 40] = 1;
      if (mode == 2) __trap();
      while (mode == 3 && *in != -1) {}
      out[threadIdx.x] = in[threadIdx.x];
    })",
                                          5, "int32", R"({"constant": 1})");
  EXPECT_TRUE(came_to(mode(result, 1), fault));
  EXPECT_TRUE(came_to(mode(result, 2), fault));
  EXPECT_TRUE(came_to(mode(result, 3), timeout, {"1 s"}));
  EXPECT_TRUE(came_to(mode(result, 4), ok));
}

TEST_P(Validation, AReferenceThatCannotBeTrustedStopsTheRun) {
  const char* source = R"(
    __global__ void k(int* in, int* out, int mode) {
      const int i = threadIdx.x;
      if (*in == 1 && i == 26) return;
      if (*in == 2) __trap();
      if (*in == 3 && i == 50) in[i] = 0;
      out[i] = *in == 4 ? out[i] / 2 : 1;
    })";
  const auto with = [&](int fault) {
    tune_modes(source, 1, "int32", fmt::format(R"({{"constant": {}}})", fault));
  };
  EXPECT_ERROR(Error, with(1), "k.json", "reference leaves 1 element of 'out' unwritten", "[1][1]");
  EXPECT_ERROR(Error, with(2), "k.json", "the reference failed");
  EXPECT_ERROR(Error, with(3), "reference is at fault", "'in' is an input");
  EXPECT_ERROR(Error, with(4), "two runs of the reference disagree on 'out'");
  EXPECT_ERROR(InputError, tune_modes(source, 1, "int32", R"({"constant": 0})", R"("role": "in")"),
               "nothing to compare");
}

TEST_P(Validation, ArgumentsThatDisagreeWithTheKernelStopTheRun) {
  const char* fill = R"({"constant": 0})";
  EXPECT_ERROR(InputError,
               tune_modes("__global__ void k(int*, int*, long long) {}", 1, "int32", fill),
               "k.json", "'mode'");
  EXPECT_ERROR(InputError, tune_modes("__global__ void k(int*, int*) {}", 1, "int32", fill),
               "k.json", "3", "2");
}

ON_EACH_DEVICE(Validation);

class Sanitizer : public Validation {};

TEST_P(Sanitizer, DisqualifiesAWinnerThatOnlyItCanFault) {
  options.sanitize = options.no_sanitize = true;  // the fences would find the stray read first
  const ProblemResult result = tune_modes(R"(
    __global__ void k(const volatile int* in, int* out, int mode) {
      __shared__ volatile int word;
      if (mode == 0) for (int i = 0; i < 300; ++i) (void)in[0];
      if (mode == 1) (void)in[100 + threadIdx.x];
      if (mode == 2) word = threadIdx.x, (void)word;
      out[threadIdx.x] = in[threadIdx.x];
    })",
                                          3, "int32", R"({"constant": 1})");
  if (mentions(notices, {"not installed"})) GTEST_SKIP() << notices;
  EXPECT_TRUE(came_to(mode(result, 1), fault, {"memcheck"}));
  EXPECT_TRUE(came_to(mode(result, 2), fault, {"racecheck"}));
  EXPECT_EQ(result.best->parameters.at("MODE"), 0);
  EXPECT_TRUE(mentions(notices, {"clean"}));
}

INSTANTIATE_TEST_SUITE_P(Gpu, Sanitizer, ::testing::Values("0"));

}  // namespace
}  // namespace varitune::test
