// What users have stored must stay readable and current. The values here, and the files beside this
// one, are as release 7a1efbf made them. Where a test fails, mend the code and not the value.
#include <varitune/lookup.hpp>

#include "core/space/domain.hpp"
#include "core/space/reader.hpp"
#include "core/store/cache.hpp"
#include "core/store/winners.hpp"
#include "core/support/hash.hpp"
#include "core/variant/instance.hpp"
#include "testing/testing.hpp"

namespace varitune::test {
namespace {

constexpr std::string_view blend_fingerprint = "851441f5c3ac4c7c2fbebcc5d831dfa4";

Path fixture(const char* name) { return source_dir() / "tests/released" / name; }

std::shared_ptr<const Bundle> bundle_of(const Path& space) {
  return std::make_shared<const Bundle>(make_bundle(read_space(space)));
}

TEST(Released, Hashes) {
  EXPECT_EQ(Hash().hex(), "3fca80cd4e2f1568959f7f6d24209cbf");
  EXPECT_EQ(Hash().add("varitune").hex(), "0f376e4aa117d9d1974802075858c825");
  EXPECT_EQ(Hash().add("ab").add(42).add(std::string(100, 'x')).hex(),
            "5b216bad7fd87af6cedb3230fd38ffed");
}

TEST(Released, FingerprintAndTrialKey) {
  const auto bundle = bundle_of(fixture("blend.json"));
  EXPECT_EQ(source_fingerprint(*bundle), blend_fingerprint);
  const Instance instance(bundle, {{"n", 256}}, {.name = "NVIDIA H100 80GB HBM3"});
  EXPECT_EQ(trial_key(instance.trial_context("NVRTC 13.0"), {{"BLOCK", 64}, {"MODE", "right"}}),
            "ec4d8cd3e2ad5abcf6dcb442ee0f635a/BLOCK=64,MODE=5'right,");
}

TEST(Released, JournalOpensWhole) {
  const auto trials = read_journal(fixture("cache/host/blend.trials.jsonl"),
                                   [](const std::string& warning) { ADD_FAILURE() << warning; });
  ASSERT_EQ(trials.size(), 8);
  EXPECT_EQ(trials[0].outcome.status, Status::wrong_result);
  EXPECT_EQ(trials[1].parameters, (Configuration{{"BLOCK", 32}, {"MODE", "right"}}));
  EXPECT_EQ(trials[1].outcome.timing.value().time_us, 4.116);
  EXPECT_EQ(trials[1].fingerprint, blend_fingerprint);
}

TEST(Released, WinnersAreServedAsCurrent) {
  const Choice choice =
      Lookup(fixture("blend.json").string(), fixture("cache")).find({"host"}, {{"n", 256}});
  EXPECT_EQ(choice.parameters, (Configuration{{"BLOCK", 64}, {"MODE", "right"}}));
  EXPECT_EQ(choice.match, Match::exact);
  EXPECT_EQ(choice.stale, false);
  EXPECT_TRUE(choice.validated);
  EXPECT_EQ(choice.timing.value().time_us, 2.8659);
}

TEST(Released, WinnersOfKernelsThatHaveChangedSinceOpenWhole) {
  for (const auto& [file, problems] :
       {std::pair{"region_centroid.json", 4}, {"window_5x5.json", 2}}) {
    const Winners winners = read_winners(fixture("cache/nvidia-h200") / file, {}).value();
    ASSERT_EQ(winners.results.size(), problems);
    for (const Result& result : winners.results) {
      const Configuration& winner = result.ranking.at(0).parameters;
      EXPECT_EQ(violation(winners.space, result.problem, winners.device, winner), std::nullopt);
    }
  }
}

TEST(Released, BundledWinnersAreCurrent) {
  std::size_t checked = 0;
  for (const CacheEntry& entry : list_caches({source_dir() / "cache"})) {
    if (entry.device == "host") continue;  // a developer's own
    const auto bundle = bundle_of(source_dir() / "search_spaces" / (entry.name + ".json"));
    const Winners winners = read_winners(entry.winners, {}).value();
    for (const Result& result : winners.results) {
      EXPECT_EQ(result.fingerprint, source_fingerprint(*bundle)) << entry.winners;
      ++checked;
    }
  }
  EXPECT_GE(checked, 10);
}

}  // namespace
}  // namespace varitune::test
