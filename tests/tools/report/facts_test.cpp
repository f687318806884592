#include "tools/report/facts.hpp"

#include <numeric>

#include "core/support/text.hpp"
#include "tools/report/sample_cache.hpp"
#include "tools/report/wording.hpp"

namespace varitune::test {
namespace {

using namespace report;
using Strings = std::vector<std::string>;

struct ReportFacts : SampleCache {
  Facts all;

  const Study& study() {
    all = facts();
    return *all.devices.at(0).studies.at(0);
  }
  const ProblemFacts& problem() { return study().problems.at(0); }

  /// What is said of shared, which takes 3 µs, where global takes 2 µs at full occupancy.
  std::string said_of(const Resources& shared, double spread_us = 0) {
    Trial fast = ok_trial(block(256), 2), slow = ok_trial(block(256, "shared"), 3);
    slow.outcome.resources = shared;
    slow.outcome.timing->spread_us = spread_us;
    tried(slow);
    Result result = won_by(tried(fast));
    result.ranking[0].resources = {24, 0, 0, 256, 1};
    result.ranking.push_back({slow.parameters, *slow.outcome.timing, shared});
    result.space_size = 2;
    won(result);
    return join(problem().verdicts.at(0).contests.at(0).sentences, " ");
  }
};

TEST_F(ReportFacts, RatesTheWinnerByTheFinalRoundsTimes) {
  tune_all();
  const ProblemFacts& facts = problem();
  EXPECT_EQ(facts.speedup, 4);  // the baseline screened at 10 µs and was re-timed at 12
  EXPECT_DOUBLE_EQ(facts.gb_per_s, 8000 / 3e3);
  EXPECT_DOUBLE_EQ(facts.bandwidth_share, 1 / 3.0);
  EXPECT_EQ(describe_search(facts), "all 8");
  EXPECT_EQ(marks(*all.devices[0].studies[0], facts), Strings{});
  EXPECT_EQ(std::reduce(facts.histogram.counts.begin(), facts.histogram.counts.end()), 7U);
  EXPECT_EQ(facts.progress.back().x, 7);
}

TEST_F(ReportFacts, ALuckyScreeningTimeDoesNotUnseatTheWinner) {
  tried(ok_trial(block(64, "shared"), 1.9));
  won(won_by(ok_trial(block(32), 2)));
  const Verdict& verdict = problem().verdicts.at(0);
  EXPECT_EQ(verdict.contests.at(0).contenders.at(0).value, "global");
  EXPECT_EQ(verdict.summary, "No value is clearly fastest.");
}

TEST_F(ReportFacts, ASlowFinalistDoesNotOutrankAFasterTrial) {
  tried(ok_trial({{"FORM", "naive"}, {"STAGING", "shared"}}, 50));
  Result result = won_by(ok_trial({{"FORM", "packed"}, {"STAGING", "global"}}, 2));
  result.baseline = {{{"FORM", "naive"}, {"STAGING", "global"}}, {100}};
  result.ranking.push_back(*result.baseline);
  won(result);
  EXPECT_EQ(problem().verdicts.at(0).contests.at(0).contenders.at(0).value, "shared");
}

TEST_F(ReportFacts, LeavesOutParametersThatAreNotInEffect) {
  std::string text(scale_space);
  const std::string list = "[32, 64, 128, 256]";
  text.replace(text.find(list), list.size(), R"({"values": [32], "when": "STAGING == 'shared'"})");
  space = parse_space(text, "scale.json", "/nowhere");
  won(won_by(ok_trial(block(32), 2)));
  EXPECT_EQ(problem().in_effect.text(), "STAGING=global");
}

TEST_F(ReportFacts, SentencesGiveACauseOnlyFromAnExplanationOfThatPair) {
  const std::string slower = "shared is 1.5× slower than global.";
  const Resources crowded{80, 70000, 48, 256, 0.375};
  EXPECT_EQ(said_of(crowded), slower);
  explained(block(256, "shared"), block(256), {"barriers", "It waited."}, "an older source");
  EXPECT_EQ(said_of(crowded), slower);
  explained(block(256, "shared"), block(256), {"barriers", "It waits."});
  EXPECT_EQ(said_of(crowded), slower + " It waits.");
  EXPECT_EQ(said_of(crowded, 2), "shared ties with global.");
}

TEST_F(ReportFacts, ANumericVerdictComparesVariantsThatDifferInItAlone) {
  const auto variant = [](int size, int pad) {
    return Configuration{{"BLOCK", size}, {"PAD", pad}};
  };
  tried(ok_trial(variant(32, 0), 9));
  tried(ok_trial(variant(32, 1), 6));
  tried(ok_trial(variant(64, 0), 5));
  const Verdict pad = problem().verdicts.at(1);
  EXPECT_EQ(pad.summary, "PAD=1 is fastest.");
  EXPECT_EQ(pad.contests.at(0).sentences, Strings{"PAD=0 is 1.5× slower than PAD=1."});
}

TEST_F(ReportFacts, AsksForTheBaselineAndTheRivalsThatAreNotExplained) {
  tune_all();
  const std::vector<VariantPair> pairs = find_unexplained({{cache}}).at(0).pairs;
  EXPECT_EQ(pairs.at(0), VariantPair(block(32), block(256)));
  EXPECT_EQ(pairs.at(1), VariantPair(block(256, "shared"), block(256)));
  for (const auto& [slower, faster] : pairs) explained(slower, faster, {"unknown"});
  explained(block(32, "shared"), block(256), {"barriers"});  // which has since faulted
  EXPECT_TRUE(find_unexplained({{cache}}).empty());
  EXPECT_EQ(problem().explanations.size(), pairs.size());
  EXPECT_EQ(problem().explanations[0].slower.parameters, block(32));
}

TEST_F(ReportFacts, ARooflinePlacesTheWinnerUnderTheMeasuredLimits) {
  tune_all();
  Trial counted = ok_trial(block(256), 3);
  counted.outcome.measurements = {
      {"lane_instructions", 24000}, {"cycles", 3000}, {"duration_us", 2}};
  tried(counted);
  const ProblemFacts& facts = problem();
  const Roofline roofline = facts.roofline.value();
  const double work_per_cycle = roofline.unit == "FLOP" ? 256 : 128;
  EXPECT_EQ(roofline.gb_per_s, 8);
  EXPECT_DOUBLE_EQ(roofline.peak_giga_per_s, 1.5 * work_per_cycle * device.sm_count);
  EXPECT_DOUBLE_EQ(roofline.marks.at(0).giga_per_s / roofline.marks[0].per_byte, facts.gb_per_s);
}

TEST_F(ReportFacts, ComparesLikeForLike) {
  const auto form = [&](const char* name, const char* staging, double time_us) {
    tried(ok_trial({{"FORM", name}, {"STAGING", staging}}, time_us));
  };
  form("naive", "global", 100);
  form("naive", "shared", 50);
  form("packed", "global", 2);
  form("packed", "shared", 3);
  form("rolling", "shared", 70);
  const Verdict& verdict = problem().verdicts.at(0);
  EXPECT_EQ(verdict.parameter, "STAGING");
  EXPECT_EQ(
      verdict.summary,
      "Overall, global is fastest. Like for like, global is fastest in 1 of its 2 comparisons, "
      "shared in 1 of 2.");
  ASSERT_EQ(verdict.contests.size(), 3U);
  EXPECT_EQ(verdict.contests[1].within.text(), "FORM=naive");
  EXPECT_EQ(verdict.contests[1].sentences,
            Strings{"global is 2.0× slower than shared (in only 1 trial)."});
}

TEST_F(ReportFacts, FindsTheParametersThatMatter) {
  Random random(1);
  for (int count = 0; count < 300; ++count) {
    const auto major = random.below(4), minor = random.below(3);
    tried(ok_trial(
        {{"IDLE", random.below(60)}, {"ECHO", major == 0}, {"MINOR", minor}, {"MAJOR", major}},
        (1.0 + 3 * major) * (1.0 + minor)));
  }
  const ProblemFacts& facts = problem();
  EXPECT_GT(facts.influences.at(0).share, 0.7);
  EXPECT_NEAR(facts.influences[0].worst_ratio, 10, 1.5);
  EXPECT_LT(facts.influences.at(2).share + facts.influences.at(3).share, 0.02);
  const HeatMap& map = facts.heat_map.value();
  EXPECT_EQ(map.x + ' ' + map.y, "MAJOR MINOR");
  EXPECT_EQ(map.cells.at(2 * 4 + 1).best->timing.time_us, 12);
}

TEST_F(ReportFacts, SweepsOneProblemValueAtATime) {
  for (const auto& [width, repeat] : {std::pair{320, 10}, {320, 1}, {640, 100}}) {
    for (const char* staging : {"global", "shared"}) {
      Trial trial = ok_trial(block(32, staging), repeat * (staging[0] == 'g' ? 1 : 2));
      trial.problem = {{"width", width}, {"REPEAT", repeat}};
      tried(trial);
    }
  }
  const std::vector<Sweep>& sweeps = study().sweeps;
  ASSERT_EQ(sweeps.size(), 1U);
  EXPECT_EQ(sweeps[0].over + ' ' + sweeps[0].fixed.text(), "REPEAT width=320");
  EXPECT_EQ(sweeps[0].series.at(1).name, "shared");
  EXPECT_EQ(sweeps[0].series[1].points.at(1).time_us, 20);
}

TEST_F(ReportFacts, GroupsFailuresThatDifferInNumbersAlone) {
  tried(failed_trial(block(32), Status::compile_error, "a.cu(1): warning: w\na.cu(9): error: no"));
  tried(failed_trial(block(64, "it's,so"), Status::wrong_result, "x[7] is -1.5e-3, not 2"));
  tried(failed_trial(block(128), Status::wrong_result, "x[1,024] is 4, not 0.25"));
  const ProblemFacts& facts = problem();
  EXPECT_EQ(facts.winner, nullptr);
  ASSERT_EQ(facts.failures.size(), 2U);
  EXPECT_EQ(facts.failures[0].trials, 2U);
  EXPECT_EQ(facts.failures[0].command,
            "tune --space scale.json --device 0 --problem n=1000 "
            R"(--only 'BLOCK=64,STAGING="it'\''s,so"' --fresh)");
  EXPECT_EQ(facts.failures[1].cause, "a.cu(9): error: no");
}

TEST_F(ReportFacts, TrialsOfAnotherContextAreStaleAndDoNotCompete) {
  Trial other = ok_trial(block(64), 0.5, 99);
  other.context = "another compiler";
  tried(other);
  won(won_by(tried(ok_trial(block(32), 2))));
  const Study& found = study();
  EXPECT_TRUE(found.table.rows.at(0).stale);
  EXPECT_FALSE(found.table.rows.at(1).stale);
  EXPECT_EQ(found.problems.at(0).trials, 1U);
}

TEST_F(ReportFacts, AnEditedSourceMakesResultsStale) {
  scratch.write("scale.cu", "__global__ void scale(float*) {}");
  space = read_space(scratch.write("scale.json", scale_space));
  Trial trial = ok_trial(block(32), 2);
  trial.fingerprint = *fingerprint_at_hand({.space = space, .space_file = "scale.json"}, cache);
  won(won_by(tried(trial)));
  EXPECT_FALSE(problem().stale);
  scratch.write("scale.cu", "__global__ void scale(float* x) { *x = 1; }");
  EXPECT_TRUE(problem().stale);
  EXPECT_TRUE(study().table.rows.at(0).stale);

  trial.fingerprint = *fingerprint_at_hand({.space = space, .space_file = "scale.json"}, cache);
  trial.context = "an interrupted run on the new source";
  tried(trial);
  EXPECT_FALSE(problem().stale);
  EXPECT_TRUE(problem().provisional());
}

TEST_F(ReportFacts, EitherFileAloneStillReports) {
  device = {};
  Trial trial = ok_trial(block(32), 2);
  trial.outcome.validated = false;
  tried(trial);
  const Study& interrupted = study();
  EXPECT_EQ(marks(interrupted, interrupted.problems.at(0)),
            (Strings{"CPU", "unvalidated", "provisional"}));
  tune_all();
  std::filesystem::remove(journal_path(cache, device, "scale"));
  EXPECT_EQ(problem().speedup, 4);
  EXPECT_EQ(study().table.rows.size(), 2U);
}

TEST_F(ReportFacts, GivesAnotherDevicesWinnerOnlyWhereItWasMeasured) {
  tune_all();
  device = sample_device("NVIDIA H200");
  won(won_by(tried(ok_trial(block(128), 1))));
  all = facts();
  const auto& sides = all.crossings.at(0).sides;
  EXPECT_EQ(sides.at(0).guests.at(1)->timing.time_us, 4);
  EXPECT_EQ(sides.at(1).guests.at(0), nullptr);
}

}  // namespace
}  // namespace varitune::test
