// Tuning a range of sizes.
#include <varitune/lookup.hpp>

#include "core/space/reader.hpp"
#include "testing/on_each_device.hpp"
#include "tune/ranges/contenders.hpp"

namespace varitune::test {
namespace {

class TuningARange : public OnEachDevice {
 protected:
  /// MODE 1 is the fastest on small sizes and MODE 2 on large ones. MODE 3 beats both, and has no
  /// tail. MODE 4 is as fast, and holds at most 4090 elements.
  ProblemResult tune_range(std::string_view modes, std::string_view range = R"("range": [4, 4096])",
                           std::string_view more_problems = "") {
    return tune(R"(
      __global__ void k(const int* in, int* out, int n) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        const int work = MODE == 0 ? 30000 : MODE >= 3 ? 0 : (MODE == 1) == (n < 128) ? 500 : 10000;
        float delay = i;
        for (int k = 0; k < work; ++k) delay = delay * 0.5f + 1;
        if (delay < 1e30f && i < (MODE == 3 ? n / 4 * 4 : MODE == 4 ? min(n, 4090) : n)) out[i] = in[i];
      })",
                fmt::format(R"x("problems": [{{"n": {{{}}}}}{}], "parameters": {{"MODE": {}}},
      "arguments": [{{"name": "in", "type": "int32", "shape": ["n"]}},
                    {{"name": "out", "type": "int32", "shape": ["n"], "role": "out"}},
                    {{"name": "n", "type": "int32", "value": "n"}}],
      "launch": {{"block": [64], "grid": ["ceil_div(n, 64)"]}}, "reference": {{"parameters": {{"MODE": 1}}}})x",
                            range, more_problems, modes));
  }

  Choice served(const ProblemResult& result, int n) const {
    return Lookup((scratch.path() / "k.json").string(), scratch.path() / "cache")
        .find({result.device}, {{"n", n}});
  }
};
ON_EACH_DEVICE(TuningARange);

TEST_P(TuningARange, LearnsWhereEachVariantWinsAndServesNoWrongOne) {
  options.trials = 90;
  const ProblemResult result = tune_range("[0, 1, 2, 3]");
  const RuleSummary rule = result.rule.value_or(RuleSummary{});
  EXPECT_GE(rule.sizes, 15) << warnings;
  EXPECT_LE(rule.trials, 90);
  for (const int n : {5, 21, 49, 401, 1001, 4095}) {
    const Choice choice = served(result, n);
    EXPECT_EQ(choice.parameters.at("MODE"), n < 128 ? 1 : 2) << n;
    EXPECT_TRUE(choice.match == Match::rule && choice.checked && choice.expected_share) << n;
    EXPECT_EQ(choice.checked_sizes, std::vector<std::string>{"n from 4 to 4096"});
  }

  const Path journal = Path(result.stored).replace_extension(".trials.jsonl");
  const std::string before = read_file(journal);
  EXPECT_EQ(tune_range("[0, 1, 2, 3]").rule.value_or(RuleSummary{}).variants, rule.variants);
  EXPECT_EQ(read_file(journal), before);
}

TEST_P(TuningARange, AStepLetsAVariantWithoutATailServeJustThoseSizes) {
  options.trials = 20;
  const ProblemResult result = tune_range("[0, 3]", R"("range": [64, 4096], "step": 4)");
  EXPECT_EQ(served(result, 1000).parameters.at("MODE"), 3);
  EXPECT_EQ(served(result, 1001).parameters.at("MODE"), 0);
}

TEST_P(TuningARange, AProblemBesideItStillServesTheSizesBelow) {
  options.problems = {{{"n", 256}}};
  const ProblemResult result = tune_range("[0, 1]", R"("range": [64, 4096])", R"(, {"n": 256})");
  const Choice choice = served(result, 7);
  EXPECT_EQ(choice.parameters.at("MODE"), 1);
  EXPECT_TRUE(choice.checked);
}

TEST_P(TuningARange, AVariantThatFailsOnlyAtItsEndServesNowhere) {
  options.trials = 12;
  options.list_stored = false;
  const ProblemResult result = tune_range("[1, 4]");
  EXPECT_EQ(served(result, 4095).parameters.at("MODE"), 1);
  EXPECT_EQ(result.best.value_or(TrialResult{}).parameters.text(), "MODE=1");
  EXPECT_TRUE(mentions(warnings, {"MODE=4", "n=4096", "wrong_result"}));
}

TEST_P(TuningARange, AShorterRunRemembersWhatWasWrong) {
  options.trials = 30;
  tune_range("[1, 3]");
  options.trials = 2;
  const ProblemResult result = tune_range("[1, 3]");
  EXPECT_EQ(result.rule.value_or(RuleSummary{}).variants,
            (std::vector<Configuration>{{{"MODE", 1}}}));
}

TEST_P(TuningARange, ANewParameterMeetsTheSizesAtWhichOthersWereWrong) {
  options.trials = 30;
  tune_range("[1, 3]", R"("range": [4, 4000])");
  options.trials = 2;
  const ProblemResult result = tune_range(R"([3, 1], "NEW": [0])", R"("range": [4, 4000])");
  EXPECT_TRUE(mentions(warnings, {"MODE=3", "wrong_result"}));
  EXPECT_EQ(served(result, 1000).parameters.at("MODE"), 1);
}

TEST_P(TuningARange, AShorterRunLearnsFromAllOfTheJournal) {
  constexpr std::string_view modes = R"([1, 2], "UNUSED": [0, 1, 2, 3])";
  options.trials = 120;
  const ProblemResult longer = tune_range(modes);
  std::filesystem::remove(longer.stored);
  options.trials = 10;
  EXPECT_GE(tune_range(modes).rule.value().sizes, 5) << longer.rule.value().sizes;
}

TEST(Contenders, EachSizeGetsJustThoseThatLookBestThere) {
  const Space space = parse_space(R"x({"name": "k", "kernel": {"code": "k", "entry": "k"},
      "problems": [{"n": {"range": [1, 1000]}}], "parameters": {"BEST_AT": "range(0, 1000, 25)"},
      "launch": {"block": [1], "grid": ["n"]}, "reference": "none"})x",
                                  "k.json", ".");
  const DeviceInfo device;
  RangeSamples samples;
  Contenders contenders(space, device, space.ranges.front(), samples, 12);
  for (int n = 10; n < 1000; n += 25) {
    for (int best = 0; best < 1000; best += 25)
      samples.add({{"n", n}}, {{"BEST_AT", best}}, 100 + std::abs(n - best));
    contenders.note_search();
  }
  for (const int n : {120, 880}) {
    const std::vector<Configuration> chosen = contenders.at({{"n", n}});
    EXPECT_EQ(chosen.size(), 12);
    EXPECT_NEAR(chosen.front().at("BEST_AT").as_double(), n, 60);
  }
}

TEST_P(TuningARange, AShortRunOnTheWinnersFileAloneLeavesARuleThatKnowsMore) {
  options.trials = 24;
  const ProblemResult longer = tune_range("[1, 2]");
  std::filesystem::remove(Path(longer.stored).replace_extension(".trials.jsonl"));
  options.trials = 4;
  EXPECT_EQ(tune_range("[1, 2]").rule.value().sizes, longer.rule.value().sizes);
  EXPECT_TRUE(mentions(notices, {"stored rule stays"}));
  EXPECT_EQ(served(longer, 3000).parameters.at("MODE"), 2);
}

TEST_P(TuningARange, WhereEveryVariantIsWrongSomewhereNoneIsServed) {
  options.trials = 20;
  const ProblemResult result = tune_range("[3, 4]");
  EXPECT_FALSE(result.best || result.rule);
  EXPECT_ERROR(InputError, served(result, 4095), "has failed");
}

TEST_P(TuningARange, ANarrowedRunLeavesTheStoredRule) {
  options.trials = 12;
  tune_range("[0, 1]");
  options.only = {{"MODE", 0}};
  EXPECT_EQ(served(tune_range("[0, 1]"), 3000).parameters.at("MODE"), 1);
}

TEST_P(TuningARange, AGivenProblemIsTunedAlone) {
  options.problems = {{{"n", 100}}};
  const ProblemResult result = tune_range("[0, 1]");
  EXPECT_FALSE(result.rule);
  EXPECT_EQ(served(result, 100).match, Match::exact);
}

TEST_P(TuningARange, ABadRangeIsRefusedWithItsPlace) {
  EXPECT_ERROR(InputError, tune_range("[0]", R"("range": [9, 4])"), "k.json", "range");
  EXPECT_ERROR(InputError, tune_range("[0]", R"("range": [1.5, 4])"), "k.json", "range");
  EXPECT_ERROR(InputError, tune_range("[0]", R"("range": [1, 4], "step": 0)"), "k.json", "step");
}

}  // namespace
}  // namespace varitune::test
