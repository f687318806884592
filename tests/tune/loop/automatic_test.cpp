// Automatic variants, from a space with no parameters to what is served.
#include <algorithm>

#include "core/space/automatic.hpp"
#include "core/store/winners.hpp"
#include "testing/on_each_device.hpp"

namespace varitune::test {
namespace {

class Automatic : public OnEachDevice {
 protected:
  ProblemResult tune_with(std::string_view keys) {
    return tune(R"(
      __global__ void k(float* out, const float* in, int n, int terms, float scale) {
        const int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        out[i] = 0;
        for (int term = 1; term <= terms; ++term) out[i] += scale * in[(i + term) % n];
      })",
                std::string(keys) + R"(, "problems": [{"n": 1000}],
      "arguments": [{"name": "out", "type": "float32", "shape": ["n"], "role": "out"},
                    {"name": "in", "type": "float32", "shape": ["n"]},
                    {"name": "n", "type": "int32", "value": "n"},
                    {"name": "terms", "type": "int32", "value": 20},
                    {"name": "scale", "type": "float32", "value": 1.5}],
      "launch": {"block": [128], "grid": ["(n + 127) // 128"]}, "reference": {"parameters": {}})");
  }
};

TEST_P(Automatic, VariantsAreMadeCheckedAndKeptForTheNextRun) {
  options.trials = 6;
  const ProblemResult result = tune_with(R"("automatic": ["constants", "restrict"])");
  ASSERT_GT(result.trials.size(), 2);
  for (const TrialResult& trial : result.trials) {
    EXPECT_TRUE(came_to(trial.outcome, Status::ok));
    EXPECT_TRUE(trial.outcome.validated);
    EXPECT_EQ(trial.parameters.find("auto.alignment"), nullptr);
  }
  EXPECT_TRUE(tune_with(R"("automatic": ["constants", "restrict"])").trials.at(1).resumed);
}

TEST_P(Automatic, AVariantNeedsWhatItAssumesAndALookupGivesTheOriginal) {
  options.only = {{"auto.constants", "all"}, {"auto.restrict", 1}};
  const ProblemResult result = tune_with(R"("automatic": true, "varying": ["scale"])");
  EXPECT_EQ(result.rewrites.size(), 2);
  const Winners winners = read_winners(result.stored, options.warning).value();
  const std::vector<Finalist>& ranking = winners.results.at(0).ranking;
  const auto rewritten = std::ranges::find_if(ranking, is_rewritten, &Finalist::parameters);
  ASSERT_NE(rewritten, ranking.end());
  EXPECT_EQ(rewritten->needs.scalars, (Values{{"n", 1000}, {"terms", 20}}));
  EXPECT_TRUE(rewritten->needs.in_place.empty());
  EXPECT_FALSE(rewritten->needs.sizes.at(0).allows(999));

  const Finished found =
      test::tune({"lookup", "--space", "k.json", "--device", GetParam(), "--problem", "n=1000"},
                 scratch.path());
  EXPECT_TRUE(mentions(found.out, {"exact"}));
  EXPECT_EQ(found.out.find("auto."), std::string::npos);
}

TEST_P(Automatic, MistakesAreNamed) {
  EXPECT_ERROR(InputError, tune_with(R"("automatic": ["coarsn"])"), "k.json", "coarsen");
  options.only = {{"auto.coarsn_x", 2}};
  EXPECT_ERROR(InputError, tune_with(R"("automatic": true)"), "auto.coarsen_x");
}

ON_EACH_DEVICE(Automatic);

}  // namespace
}  // namespace varitune::test
