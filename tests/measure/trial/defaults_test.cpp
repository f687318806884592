// What the check finds where a space gives no fill and no tolerance. Each kernel takes MODE as an
// argument, so that one compile serves all of its faults.
#include <regex>

#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

using enum Status;

class Defaults : public OnEachDevice {
 protected:
  struct Shape {
    std::string in = R"("shape": [256])";
    std::string out = R"("shape": [256], "role": "out")";
    std::string reference = R"({"parameters": {}})";
  };

  /// `body` has `in`, `out`, `mode`, `i` and `x`, which is in[i]. Mode 0 is the baseline.
  ProblemResult tune_body(std::string_view body, int modes, const Shape& shape) {
    return tune(fmt::format(R"(
      __global__ void k(const float* in, float* out, int mode) {{
        const int i = threadIdx.x;
        const float x = in[i];
        {}
      }})",
                            body),
                fmt::format(R"j(
      "parameters": {{"MODE": "range({})"}},
      "arguments": [{{"name": "in", "type": "float32", {}}},
                    {{"name": "out", "type": "float32", {}}},
                    {{"name": "mode", "type": "int32", "value": "MODE"}}],
      "launch": {{"block": [256], "grid": [1]}}, "reference": {})j",
                            modes, shape.in, shape.out, shape.reference));
  }
};

TEST_P(Defaults, SignedInputsReachClampsUnlessAFillRulesThemOut) {
  const char* body = R"(
    if (mode == 2 && x < 0) __trap();
    out[i] = mode == 1 ? x : fmaxf(x, 0);)";
  const ProblemResult result = tune_body(body, 3, {});
  EXPECT_TRUE(
      came_to(mode(result, 1), wrong_result, {"only where 'in' may be negative", "\"fill\""}));
  EXPECT_TRUE(came_to(mode(result, 2), fault, {"only where 'in' may be negative"}));
  EXPECT_TRUE(result.blind.empty());
  const ProblemResult filled =
      tune_body(body, 3, {.in = R"("shape": [256], "fill": {"uniform": [0, 1]})"});
  EXPECT_TRUE(came_to(mode(filled, 1), ok));
  EXPECT_TRUE(came_to(mode(filled, 2), ok));
}

TEST_P(Defaults, SignedInputsOutsideTheDomainAreLeftOutWithOneNotice) {
  options.timeout_s = 1;
  // The scalar's value picks the way in which the reference fails.
  const char* body = R"(
    if (x < 0 && mode == 11) __trap();
    while (mode == 12 && *(const volatile float*)&in[i] < 0) {}
    out[i] = mode == 10 || x > 0 ? sqrtf(x) : 0;)";
  for (const auto& [trusted, cause] :
       std::map<int, std::string>{{10, "the reference is not finite"},
                                  {11, "the reference fails"},
                                  {12, "the reference fails"}}) {
    notices.clear();
    const ProblemResult result = tune_body(
        body, 2, {.reference = fmt::format(R"({{"parameters": {{"MODE": {}}}}})", trusted)});
    EXPECT_TRUE(came_to(mode(result, 0), ok)) << trusted;
    EXPECT_TRUE(came_to(mode(result, 1), ok)) << trusted;
    EXPECT_EQ(
        notices,
        cause + " where 'in' may be negative, so variants are screened on positive values alone\n");
  }
}

TEST_P(Defaults, ABaselineThatFailsOnSignedInputsDoesNotRuleThemOut) {
  const ProblemResult result = tune_body("out[i] = mode == 0 ? x : fabsf(x);", 2,
                                         {.reference = R"({"parameters": {"MODE": 1}})"});
  EXPECT_TRUE(came_to(mode(result, 0), wrong_result, {"only where 'in' may be negative"}));
  EXPECT_EQ(result.best->parameters.at("MODE"), 1);
}

TEST_P(Defaults, TheToleranceFollowsTheScaleOfTheOutputs) {
  // Mode 1 is off by a little of the usual value, also where the value is zero. Mode 2 is off by
  // more.
  const char* body = R"(
    const float scale = in[256], rest = in[257];
    const float value = i < 200 && rest >= 0 ? rest : i == 200 ? 0 : i == 201 ? 1e8f * scale : (1 + i % 3) * scale;
    out[i] = value + (i < 200 ? 0 : mode == 1 ? 2e-5f * scale : mode == 2 && i == 200 ? 1e-2f * scale : 0);)";
  for (const char* values :
       {"1e-20, -1", "1e9, -1", "1e-9, 0", "1, 3.4e38"}) {  // with zeros, and sentinels
    const ProblemResult result =
        tune_body(body, 3,
                  {.in = fmt::format(
                       R"j("shape": [258], "fill": {{"values": ["range(256)", {}]}})j", values)});
    EXPECT_TRUE(came_to(mode(result, 1), ok)) << values;
    EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"1 of 256"})) << values;
  }
}

TEST_P(Defaults, AnUpdateInPlaceIsHeldToTheSizeOfItsChange) {
  const ProblemResult result = tune_body(R"(
    if (mode != 1) out[i] += (mode == 2 ? -5e-6f : 5e-6f) * x;
    if (mode == 3) out[i] = __int_as_float(__float_as_int(out[i]) + 1);)",
                                         4, {.out = R"("shape": [256], "role": "inout")"});
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result));
  EXPECT_TRUE(came_to(mode(result, 3), ok));
  EXPECT_TRUE(result.blind.empty());
}

TEST_P(Defaults, ASingleOutputThatIsSmallByLuckDoesNotSetTheScale) {
  const char* body = "if (i == 0) *out = x - in[1] + (mode == 1 ? 1e-5f : 0);";
  // Whatever the first draw of `in` is, the second kernel's output is nearly zero on it.
  const Shape shape{R"("shape": [256], "fill": {"uniform": [1, 9]})",
                    R"("shape": [1], "role": "out")"};
  const std::string message =
      mode(tune_body("if (i == 0) *out = mode == 1 ? 99 : x - in[1];", 2, shape), 1).message;
  const std::string first = message.substr(message.find("should be ") + 10);
  const std::string unlucky = fmt::format("{} if (i == 0) *out -= {}f - 1e-4f;", body, first);
  EXPECT_TRUE(came_to(mode(tune_body(unlucky, 2, shape), 1), ok));
}

TEST_P(Defaults, ANarrowMissNamesAToleranceThatPassesIt) {
  const char* body = "out[i] = x * (mode == 2 ? 2 : mode == 0 ? 1 : x < 0 ? 1.002f : 1.0004f);";
  const ProblemResult result = tune_body(body, 3, {});
  EXPECT_FALSE(mentions(mode(result, 2).message, {"tolerance"}));
  const std::string message = mode(result, 1).message;
  std::smatch advice;
  ASSERT_TRUE(std::regex_search(message, advice, std::regex(R"("tolerance": \{.*\})"))) << message;
  const ProblemResult again =
      tune_body(body, 3, {.out = R"("shape": [256], "role": "out", )" + advice.str()});
  EXPECT_TRUE(came_to(mode(again, 1), ok));
  EXPECT_TRUE(came_to(mode(again, 2), wrong_result));
}

TEST_P(Defaults, ACheckThatALazyKernelWouldPassIsCalledBlind) {
  const char* body = R"(
    if (mode == 1) out[i] = x / 100;
    if (mode == 2) out[i] = 5 + x / 100;
    if (mode == 3) out[i] = sqrtf(-2 - x);
    if (mode == 4) out[i] = 1e30f * 1e30f * (2 + x);
    if (mode == 5 && i == 0) *out = 5 + x / 100;
    if (mode == 6) out[i] = i == 77 ? 1 : 0;)";
  const auto blind = [&](int trusted, const std::string& out) {
    options.only = {{"MODE", trusted}};
    return tune_body(body, 7,
                     {.in = R"("shape": [256], "fill": {"uniform": [-1, 1]})",  // and no wider
                      .out = out,
                      .reference = fmt::format(R"({{"parameters": {{"MODE": {}}}}})", trusted)})
        .blind;
  };
  const auto only = [](const char* passes) { return std::vector<BlindSpot>{{"out", passes}}; };
  const std::string loose = R"("shape": [256], "role": "out", "tolerance": {"abs": 0.02})";
  EXPECT_EQ(blind(0, R"("shape": [256], "role": "inout")"), only("unchanged"));
  EXPECT_EQ(blind(0, R"("shape": [256], "role": "out", "compare": {"shape": [0]})"),
            only("nothing_compared"));
  EXPECT_EQ(blind(1, loose), only("zeros"));
  EXPECT_EQ(blind(2, loose), only("constant"));
  EXPECT_EQ(blind(3, loose), only("not_a_number"));
  EXPECT_EQ(blind(4, loose), only("constant"));
  EXPECT_TRUE(blind(5, R"("shape": [1], "role": "out", "tolerance": {"abs": 0.02})").empty());
  EXPECT_TRUE(blind(6, loose).empty());
  EXPECT_TRUE(mentions(warnings, {"the check of 'out' is blind: zeros would pass it"}));
}

TEST_P(Defaults, AnArgumentOfAnotherKindIsRefused) {
  const auto run = [&] {
    tune(R"(
    #include <cuda_fp16.h>
    using real = float;
    extern "C" __global__ void k(const real* __restrict__ wide, const float4* lanes, const char* bytes, const __half* halves,
                                 unsigned* out, real factor, unsigned count) { *out = count; })",
         R"(
    "parameters": {"MODE": [0, 1]},
    "arguments": [{"name": "wide", "type": "float64", "shape": [4]},
                  {"name": "lanes", "type": "float32", "shape": [4]},
                  {"name": "bytes", "type": "float32", "shape": [4]},
                  {"name": "halves", "type": "bfloat16", "shape": [4]},
                  {"name": "out", "type": "int32", "shape": [1], "role": "out"},
                  {"name": "factor", "type": "int32", "value": "MODE"},
                  {"name": "count", "type": "int32", "value": 3}],
    "launch": {"block": [1], "grid": [1]}, "reference": {"parameters": {}})");
  };
  try {
    run();
    ADD_FAILURE() << "it was tuned";
  } catch (const InputError& error) {
    const std::string message = error.what();
    EXPECT_TRUE(mentions(message, {"'wide' is a buffer of float64, but k takes float const*",
                                   "'halves' is a buffer of bfloat16",
                                   "'factor' has the type int32, but k takes float"}));
    EXPECT_EQ(std::ranges::count(message, '\n'), 2) << message;
  }
}

ON_EACH_DEVICE(Defaults);

}  // namespace
}  // namespace varitune::test
