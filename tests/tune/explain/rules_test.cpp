#include <gtest/gtest.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "tune/explain/recorded.hpp"

namespace varitune {
namespace {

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

TEST(Rules, WaitingForSharedMemoryInThePlaceOfL1IsNamed) {
  RecordedPair pair = pair_named("same_speed").without_line_counts();
  Measurements &slow = pair.slower.launches[0].measurements,
               &fast = pair.faster.launches[0].measurements;
  slow = fast;
  pair.slower.timing.time_us = 1.5 * pair.faster.timing.time_us;
  for (const char* longer :
       {"duration_us", "busiest_sm_us", "active_us", "warps_us", "warp_cycles"})
    slow[longer] *= 1.5;
  slow["l1_us"] = fast["l1_us"] = slow["shared_us"] = 0.4 * fast["duration_us"];
  slow["shared_bytes"] = 4096;
  slow["load_sectors"] = slow["load_requests"] = 0;
  slow["stall_short_scoreboard"] += 0.5 * fast["warp_cycles"];
  const Explanation::Cause first = pair.explained().causes.at(0);
  EXPECT_EQ(first.cause, "more_traffic");
  EXPECT_TRUE(test::mentions(first.text, {"through shared memory"}));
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

TEST(Rules, TheSameBlocksWithFewerWarpsAreLowOccupancy) {
  RecordedPair pair = pair_named("few_warps");
  Measurements& fast = pair.faster.launches[0].measurements;
  fast["blocks"] = pair.slower.launches[0].measurements.at("blocks");
  fast["threads"] = 1024;
  fast["blocks_per_sm"] = 2;
  const Explanation explanation = pair.explained();
  EXPECT_EQ(explanation.causes.at(0).cause, "low_occupancy");
  EXPECT_TRUE(test::mentions(explanation.causes[0].text, {"132 blocks of 128 threads"}));
  EXPECT_EQ(explanation.text().find("too_few_blocks"), std::string::npos);
}

TEST(Rules, BarriersThatCostIssueSlotsAreBarriers) {
  RecordedPair pair = pair_named("bit_by_bit");
  for (Profile::Line& line : pair.slower.launches[0].lines)
    line.measurements["barriers"] = 0.45 * line.measurements["instructions"];
  EXPECT_EQ(pair.explained().causes.at(0).cause, "barriers");
  EXPECT_EQ(pair.alone().causes.at(0).cause, "barriers");
}

TEST(Rules, LoadsThatOnlyStraddleASectorAreNotUncoalesced) {
  RecordedPair pair = pair_named("row_per_thread");
  for (Profile::Line& line : pair.slower.launches[0].lines) {
    Measurements& counts = line.measurements;
    counts["ideal_sectors"] = counts["loads"];
    counts["sectors"] = 2 * counts["loads"];
  }
  EXPECT_EQ(pair.explained().text().find("uncoalesced"), std::string::npos);
  EXPECT_EQ(pair.alone().text().find("uncoalesced"), std::string::npos);
}

TEST(Rules, ARewrittenVariantWithoutLinesHasNotDroppedItsWork) {
  RecordedPair pair = pair_named("bit_by_bit");
  pair.faster.launches[0].lines = {{.measurements = {{"code", 20}, {"instructions", 1000}}}};
  EXPECT_EQ(pair.explained().causes.at(0).cause, "more_instructions");
}

TEST(RulesAlone, RankTheTrueCauseFirstWithItsLine) {
  for (const RecordedPair& pair : recorded_pairs()) {
    if (is_among(pair.causes[0], "no_difference work_removed")) continue;  // these take two
    const Explanation explanation = pair.alone();
    SCOPED_TRACE(pair.name + '\n' + explanation.text());
    const Explanation::Cause& first = explanation.causes.at(0);
    // Its grid fills a quarter of the GPU, which holds it back as much.
    EXPECT_TRUE(pair.name == "rolled_loop" ? first.cause == "too_few_blocks"
                                           : pair.accepts(explanation));
    EXPECT_GT(explanation.floor_us, 0);
    EXPECT_EQ(explanation.text().find(" against "), std::string::npos);
    // Alone, either step of `unfused` is as costly as the other.
    if (pair.lines.empty() || is_among(pair.name, "remainder rolled_loop unfused")) continue;
    const auto is_marked = [&](const Explanation::Line& line) {
      return std::ranges::count(pair.lines, line.line) > 0;
    };
    EXPECT_TRUE(std::ranges::any_of(first.lines | std::views::take(3), is_marked));
  }
}

TEST(RulesAlone, DoNotBlameAKernelForWhatWasMendedInIt) {
  for (const RecordedPair& pair : recorded_pairs()) {
    if (!is_among(pair.causes[0],
                  "bank_conflicts uncoalesced local_memory texture_rate barriers "
                  "too_few_blocks low_occupancy slow_arithmetic"))
      continue;
    const Explanation mended = explain_alone(pair.faster, {});
    EXPECT_FALSE(pair.accepts(mended)) << pair.name << '\n' << mended.text();
  }
}

TEST(RulesAlone, WithoutCountersNameOnlyWhatTheLaunchProves) {
  for (const RecordedPair& pair : recorded_pairs()) {
    const Explanation explanation = pair.without_counters().alone();
    if (explanation.causes.at(0).cause == "unknown") continue;
    EXPECT_TRUE(pair.accepts(explanation)) << pair.name << '\n' << explanation.text();
  }
  EXPECT_EQ(pair_named("row_per_block").without_counters().alone().causes[0].cause,
            "too_few_blocks");
}

/// Every rewrite of the slower variant is this many times as fast.
Explanation with_rewrites_gaining(const char* name, std::optional<double> gain) {
  const RecordedPair pair = pair_named(name);
  return explain(
      pair.slower, pair.faster, {},
      [&](const Configuration& variant, const std::string&, const std::vector<Rewrites>& all) {
        EXPECT_EQ(variant, pair.slower.parameters);
        return gain ? std::vector{TimedRewrite{with_rewrites({}, {all[0]}), *gain}}
                    : std::vector<TimedRewrite>();
      });
}

TEST(Advice, SaysWhatItsRewriteRecovered) {
  const Explanation explanation = with_rewrites_gaining("transposed_tile", 4);
  EXPECT_TRUE(test::mentions(explanation.causes[0].advice, {"Padding"}));
  const Explanation::Experiment& tried = explanation.causes[0].tried.at(0);
  EXPECT_EQ(tried.change, (Configuration{{"auto.pad", 4}}));
  EXPECT_EQ(tried.text,
            "Measured: it recovers 91% of the gap with a rewrite (the rows of shared arrays are "
            "padded by 4 bytes).");
}

TEST(Advice, IsDroppedOnlyWhereItsRewritesRanAndGainedNothing) {
  const Explanation::Cause refuted = with_rewrites_gaining("scalar_copy", 1.01).causes[0];
  EXPECT_EQ(refuted.advice, "");
  EXPECT_TRUE(test::mentions(refuted.tried.at(0).text, {"is no faster"}));
  const Explanation::Cause declined = with_rewrites_gaining("scalar_copy", std::nullopt).causes[0];
  EXPECT_TRUE(test::mentions(declined.advice, {"Load 16 bytes"}));
  EXPECT_TRUE(declined.tried.empty());
}

TEST(Advice, ThatGainedGoesBeforeTrafficThatIsAllNeeded) {
  Profile profile = pair_named("scalar_copy").slower;
  Measurements& counted = profile.launches.at(0).measurements;
  counted["dram_us"] = 0.7 * counted["duration_us"];
  const auto first_cause = [&](double passes, double gain) {
    profile.measurements["buffer_bytes"] = counted["dram_bytes"] / passes;
    const auto time = [&](const Configuration&, const std::string&,
                          const std::vector<Rewrites>& all) {
      return std::vector{TimedRewrite{with_rewrites({}, {all[0]}), gain}};
    };
    return explain_alone(profile, {}, time).causes.at(0).cause;
  };
  EXPECT_EQ(first_cause(1, 1.2), "few_bytes_in_flight");
  EXPECT_EQ(first_cause(1, 1.01), "more_traffic");
  EXPECT_EQ(first_cause(3, 1.2), "more_traffic");
}

TEST(Experiments, GiveTheirShareOfTheGap) {
  EXPECT_EQ(describe_experiment({{{"PAD", 1}}, true, 110}, 200, 100).text,
            "PAD=1 alone recovers 90% of the gap.");
  EXPECT_EQ(describe_experiment({{{"PAD", 1}}, true, 250}, 200, 100).text,
            "PAD=1 alone recovers none of the gap.");
  EXPECT_EQ(describe_experiment({{{"PAD", 0}}, false, 130}, 200, 100).text,
            "With PAD=0, the faster one loses 30% of its lead.");
}

TEST(ExplanationText, KeepsControlCharactersFromATerminal) {
  Explanation explanation = pair_named("own_chunk").explained();
  explanation.causes[0].lines.at(0).text = "x = 1;  // \x1b[2J \xc2\x9b é";
  EXPECT_TRUE(test::mentions(explanation.text(), {R"(// \x1b[2J \x9b é)"}));
}

}  // namespace
}  // namespace varitune
