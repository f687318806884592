// What stands in where a constraint rules a winner out.
#include <varitune/lookup.hpp>

#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

class Relatives : public OnEachDevice {
 protected:
  /// Each FAST variant beats all others by far, and so does each higher LEVEL. LEVEL 2 needs an
  /// even n. `twin` sets variants apart, so that the finalists can all be of one LEVEL.
  ProblemResult tune_levels(std::string_view wrong = "false") {
    return tune(fmt::format(R"(
      __global__ void k(const int* in, int* out, int n, int twin) {{
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        float delay = i + twin;
        for (int k = 0; k < (FAST ? 4000 >> 2 * LEVEL : 40000); ++k) delay = delay * 0.5f + 1;
        if (delay < 1e30f && i < n) out[i] = in[i] + ({});
      }})",
                            wrong),
                R"x("problems": [{"n": 256}],
      "parameters": {"FAST": [0, 1], "LEVEL": {"values": [2, 1, 0], "when": "FAST", "default": 0},
                     "TWIN": {"values": "range(10)", "when": "LEVEL == 2", "define": false}},
      "constraints": ["LEVEL < 2 or n % 2 == 0"],
      "arguments": [{"name": "in", "type": "int32", "shape": ["n"]},
                    {"name": "out", "type": "int32", "shape": ["n"], "role": "out"},
                    {"name": "n", "type": "int32", "value": "n"},
                    {"name": "twin", "type": "int32", "value": "TWIN"}],
      "launch": {"block": [64], "grid": ["ceil_div(n, 64)"]}, "reference": {"parameters": {}})x");
  }

  std::string served(const ProblemResult& result, int n) const {
    const Choice choice = Lookup((scratch.path() / "k.json").string(), scratch.path() / "cache")
                              .find({result.device}, {{"n", n}});
    return fmt::format("FAST={} LEVEL={}", choice.parameters.at("FAST").text(),
                       choice.parameters.at("LEVEL").text());
  }
};
ON_EACH_DEVICE(Relatives);

TEST_P(Relatives, TheFastestThatIsValidServesWhereTheWinnerIsRuledOut) {
  const ProblemResult result = tune_levels();
  EXPECT_EQ(served(result, 254), "FAST=1 LEVEL=2");
  EXPECT_EQ(served(result, 255), "FAST=1 LEVEL=1");
}

TEST_P(Relatives, OneThatTheSearchNeverTriedIsCheckedAndServed) {
  options.strategy = "exhaustive";
  options.trials = 2;
  const ProblemResult result = tune_levels();
  EXPECT_EQ(served(result, 255), "FAST=1 LEVEL=1");

  const Path journal = Path(result.stored).replace_extension(".trials.jsonl");
  const std::string before = read_file(journal);
  tune_levels();
  EXPECT_EQ(read_file(journal), before);
}

TEST_P(Relatives, AWrongOneGivesWayToTheNext) {
  options.strategy = "exhaustive";
  options.trials = 2;
  EXPECT_EQ(served(tune_levels("LEVEL == 1"), 255), "FAST=1 LEVEL=0");
  EXPECT_TRUE(mentions(warnings, {"LEVEL=1", "wrong_result"}));
}

}  // namespace
}  // namespace varitune::test
