// Mistakes that show only after many launches, or on what an earlier launch has left.
#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

using enum Status;

class Finalists : public OnEachDevice {
 protected:
  /// `body` follows a right copy of `in` to `out`. `launch` counts this module's launches.
  ProblemResult tune_body(std::string_view body, int modes, std::string_view more = "") {
    return tune(fmt::format(R"(
      __device__ int launches;
      __global__ void k(int* in, int* out, int* kept, int mode) {{
        const int launch = launches++;
        *out = *in;
        {}
      }})",
                            body),
                fmt::format(R"j(
      "parameters": {{"MODE": "range({})"}},
      "arguments": [{{"name": "in", "type": "int32", "shape": [1], "fill": {{"uniform": [1, 1000000]}}}},
                    {{"name": "out", "type": "int32", "shape": [1], "role": "out"}},
                    {{"name": "kept", "type": "int32", "shape": [2], "role": "scratch"}},
                    {{"name": "mode", "type": "int32", "value": "MODE"}}],
      "launch": {{"block": [1], "grid": [1]}}, "reference": {{"parameters": {{}}}}{})j",
                            modes, more));
  }
};

TEST_P(Finalists, AreCheckedAsTheirLaunchesLeftThem) {
  const ProblemResult result = tune_body(R"(
    if (mode == 1 && launch >= 5) *out = 0;
    if (kept[1] != 1 || mode != 2) kept[0] = *in;
    kept[1] = 1;
    if (mode == 2) *out = kept[0];)",
                                         3);
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result, {"after it was timed"}));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"the scratch that its last launch left"}));
  EXPECT_EQ(result.best->parameters.at("MODE"), 0);
}

TEST_P(Finalists, AreBlamedForDamageThatTheyDoOnlyOnce) {
  // Every finalist is launched more often than this, whatever its batch.
  const ProblemResult result = tune_body(R"(
    if (mode == 1 && launch == 12) *in = 0;
    if (mode == 2 && launch == 12) out[-1] = 0;)",
                                         4);
  EXPECT_TRUE(came_to(mode(result, 1), wrong_result, {"while it was timed", "'in' is an input"}));
  EXPECT_TRUE(came_to(mode(result, 2), wrong_result, {"while it was timed", "'out'", "outside"}));
  EXPECT_TRUE(came_to(mode(result, 0), ok));
  EXPECT_TRUE(came_to(mode(result, 3), ok));
}

TEST_P(Finalists, SustainedTimingNeedsOnlyANewFinalRound) {
  EXPECT_EQ(tune_body("", 2).best->outcome.timing->sustained_s, 0);
  const ProblemResult result = tune_body("", 2, R"(, "timing": {"sustained": "50ms"})");
  EXPECT_TRUE(std::ranges::all_of(result.trials, &TrialResult::resumed));
  EXPECT_TRUE(mentions(result.best->outcome.timing->method(), {"after running for 50.0 ms"}));
  EXPECT_ERROR(InputError, tune_body("", 2, R"(, "timing": {"sustained": "soon"})"), "k.json",
               "timing.sustained", "300ms");
}

ON_EACH_DEVICE(Finalists);

}  // namespace
}  // namespace varitune::test
