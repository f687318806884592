// recorded.jsonl has an H100's profiles of the pairs in benchmarks/explain, whose run.py makes it.

#include <gtest/gtest.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <set>
#include "core/store/explanations.hpp"
#include "core/support/text.hpp"
#include "testing/testing.hpp"
#include "tune/explain/rules/explain.hpp"

namespace varitune {
namespace {

struct RecordedPair {
  std::string name;
  std::vector<std::string> causes;
  std::vector<int> lines;
  Profile slower, faster;

  Explanation explained() const { return explain(faster, slower, {.name = "NVIDIA H100"}); }

  RecordedPair without_counters() const {
    RecordedPair plain = *this;
    for (Profile* side : {&plain.slower, &plain.faster}) {
      for (Profile::Launch& launch : side->launches) {
        std::erase_if(launch.measurements, [](const auto& each) {
          return !is_among(each.first,
                           "blocks threads registers shared_bytes local_bytes blocks_per_sm");
        });
      }
    }
    return plain.without_line_counts();
  }

  RecordedPair without_line_counts() const {
    RecordedPair plain = *this;
    for (Profile* side : {&plain.slower, &plain.faster}) {
      for (Profile::Launch& launch : side->launches) {
        for (Profile::Line& line : launch.lines) {
          std::erase_if(line.measurements,
                        [](auto& each) { return !each.first.starts_with("code"); });
        }
      }
    }
    return plain;
  }

  bool accepts(const Explanation& explanation) const {
    return std::ranges::count(causes, explanation.causes.at(0).cause) > 0;
  }
};

const std::vector<RecordedPair>& recorded_pairs() {
  static const std::vector<RecordedPair> all = [] {
    std::vector<RecordedPair> pairs;
    const std::string text = read_file(test::source_dir() / "tests/tune/explain/recorded.jsonl");
    for (const std::string_view line : split(trim(text), '\n')) {
      const Json json = Json::parse(line);
      const auto sides = json.get<Explanation>();
      pairs.push_back({json["name"], json["expected"], json["lines"], sides.slower, sides.faster});
    }
    return pairs;
  }();
  return all;
}

RecordedPair pair_named(std::string_view name) {
  return *std::ranges::find(recorded_pairs(), name, &RecordedPair::name);
}

TEST(Rules, RankTheTrueCauseFirstWithItsLine) {
  ASSERT_GE(recorded_pairs().size(), 35U);
  for (const RecordedPair& pair : recorded_pairs()) {
    const Explanation explanation = pair.explained();
    SCOPED_TRACE(pair.name + '\n' + explanation.text());
    ASSERT_TRUE(pair.accepts(explanation));
    const Explanation::Cause& first = explanation.causes[0];
    EXPECT_FALSE(first.text.empty() || first.advice.empty() || first.evidence.empty());
    // The compiler gives that pair's remainder no line, so it falls to the line before.
    if (!pair.lines.empty() && pair.name != "remainder") {
      EXPECT_EQ(std::ranges::count(pair.lines, first.lines.at(0).line), 1);
    }
    double sum_us = 0;
    for (const Explanation::Cause& cause : explanation.causes) sum_us += cause.time_us;
    EXPECT_LE(sum_us,
              1.0001 * (explanation.slower.timing.time_us - explanation.faster.timing.time_us));
    EXPECT_GT(explanation.floor_us, 0);
  }
}

TEST(Rules, NeedNoCountsForEachLine) {
  for (const RecordedPair& pair : recorded_pairs()) {
    const Explanation explanation = pair.without_line_counts().explained();
    // Its requests take 16 sectors each, as the widest loads do with none wasted.
    if (pair.name == "scattered_stores") continue;
    EXPECT_TRUE(pair.accepts(explanation)) << pair.name << '\n' << explanation.text();
  }
}

TEST(Rules, WithoutCountersAreRightOrSayUnknown) {
  std::set<std::string> proven;
  for (const RecordedPair& pair : recorded_pairs()) {
    const Explanation explanation = pair.without_counters().explained();
    EXPECT_FALSE(explanation.counters);
    if (explanation.causes.at(0).cause == "unknown") continue;
    EXPECT_TRUE(pair.accepts(explanation)) << pair.name << '\n' << explanation.text();
    proven.insert(explanation.causes[0].cause);
  }
  EXPECT_EQ(proven, (std::set<std::string>{"local_memory", "low_occupancy", "more_launches",
                                           "no_difference", "slow_arithmetic", "too_few_blocks",
                                           "work_removed"}));
}

TEST(Rules, LowerOccupancyThatCostsNothingIsNoCause) {
  const RecordedPair pair = pair_named("transposed_tile");
  ASSERT_LT(pair.slower.launches[0].measurements.at("blocks_per_sm"),
            pair.faster.launches[0].measurements.at("blocks_per_sm"));
  EXPECT_EQ(pair.explained().causes.size(), 1U);
}

TEST(Rules, ATieHasNoCauseWhateverTheCountersSay) {
  RecordedPair pair = pair_named("own_chunk");
  pair.slower.timing.time_us = 1.019 * pair.faster.timing.time_us;
  EXPECT_EQ(pair.explained().causes.at(0).cause, "no_difference");
  EXPECT_EQ(pair.explained().causes.size(), 1U);
}

TEST(Rules, AGapThatTheCountersDoNotShowIsUnknown) {
  RecordedPair pair = pair_named("same_speed");
  pair.slower.timing.time_us *= 1.5;
  EXPECT_EQ(pair.explained().causes.at(0).cause, "unknown");
}

TEST(Rules, OverlapAccountsForAGapThatTheCountersDoNotShow) {
  RecordedPair pair = pair_named("same_speed");
  pair.slower = pair.faster;
  pair.slower.timing = {6};
  pair.faster.timing = {5};
  pair.slower.measurements["empty_launch_us"] = 1.5;
  pair.faster.launches[0].measurements["overlaps"] = 1;
  EXPECT_EQ(pair.explained().causes.at(0).cause, "more_launches");
  EXPECT_TRUE(test::mentions(pair.explained().causes[0].advice, {"`overlap`"}));
  pair.slower.timing = {60};
  EXPECT_EQ(pair.explained().causes.at(0).cause, "unknown");
  RecordedPair fused = pair_named("many_launches");
  fused.faster.launches[0].measurements["overlaps"] = 1;
  EXPECT_TRUE(test::mentions(fused.explained().causes[0].advice, {"Join the steps"}));
}

TEST(Rules, AKernelWithoutSharedMemoryIsNotBlamedForIt) {
  RecordedPair pair = pair_named("same_speed");
  pair.slower = pair.faster;
  pair.slower.timing.time_us *= 4;
  Measurements& counted = pair.slower.launches[0].measurements;
  for (auto& [name, value] : counted)
    value *= is_among(name, "duration_us active_us busiest_active_us") ? 4 : 1;
  counted["shared_us"] = counted["l1_us"] = 0.9 * counted["active_us"];
  EXPECT_TRUE(test::mentions(pair.explained().text(), {"Shuffles"}));
}

TEST(Rules, NameTheResourceThatHoldsOccupancyDown) {
  for (const auto& [name, words] : {std::pair("large_tile", "47,104 bytes of shared memory"),
                                    std::pair("hungry_branch", "registers for each thread"),
                                    std::pair("one_warp_blocks", "blocks of 32 threads")}) {
    EXPECT_TRUE(test::mentions(pair_named(name).explained().causes[0].text, {words}));
  }
}

TEST(Rules, ExplainAPipelineStepByStep) {
  const Explanation explanation = pair_named("unfused").explained();
  ASSERT_EQ(explanation.steps.size(), 2U);
  EXPECT_NEAR(explanation.steps[0].slower_us / explanation.steps[0].faster_us, 1, 0.05);
  EXPECT_EQ(explanation.steps[1].faster_us, 0);
  EXPECT_EQ(explanation.causes[0].step, "second");
}

TEST(Rules, SayWhatLimitsTheFasterOne) {
  for (const auto& [name, words] : {std::pair("unfused", "bound by DRAM"),
                                    std::pair("fast_sines", "bound by instruction issue"),
                                    std::pair("many_launches", "bound by the cost of launching"),
                                    std::pair("one_sum", "mostly waits")}) {
    EXPECT_TRUE(test::mentions(pair_named(name).explained().limit, {words}));
  }
  RecordedPair pair = pair_named("unfused").without_counters();
  pair.faster.timing.time_us = 200;
  pair.faster.measurements = {{"stated_bytes", 540e6}, {"copy_gb_per_s", 3000}};
  EXPECT_EQ(pair.explained().floor_us, 180);
  EXPECT_TRUE(test::mentions(pair.explained().limit, {"bound by memory", "at most 10% is left"}));
}

TEST(Experiments, GiveTheirShareOfTheGap) {
  EXPECT_EQ(describe_experiment({{{"PAD", 1}}, true, 110}, 200, 100).text,
            "PAD=1 alone recovers 90% of the gap.");
  EXPECT_EQ(describe_experiment({{{"PAD", 1}}, true, 250}, 200, 100).text,
            "PAD=1 alone recovers none of the gap.");
  EXPECT_EQ(describe_experiment({{{"PAD", 0}}, false, 130}, 200, 100).text,
            "PAD=0 alone costs the faster one 30% of the gap.");
}

TEST(ExplanationText, KeepsControlCharactersFromATerminal) {
  Explanation explanation = pair_named("own_chunk").explained();
  explanation.causes[0].lines.at(0).text = "x = 1;  // \x1b[2J \xc2\x9b é";
  EXPECT_TRUE(test::mentions(explanation.text(), {R"(// \x1b[2J \x9b é)"}));
}

}  // namespace
}  // namespace varitune
