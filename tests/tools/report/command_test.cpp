#include <nlohmann/json.hpp>

#include "tools/report/sample_cache.hpp"

namespace varitune::test {
namespace {

struct ReportCommand : SampleCache {
  Finished call(std::vector<std::string> words) const {
    words.insert(words.end(), {"--cache-dir", "cache"});
    return tune(std::move(words), scratch.path());
  }
  void expect_refusal(const std::vector<std::string>& words,
                      const std::vector<std::string>& message) const {
    const Finished finished = call(words);
    EXPECT_EQ(finished.status, 2);
    EXPECT_TRUE(mentions(finished.err, message));
  }

  /// Checks a winner with this timing against an older one of 100 µs.
  Finished check(const std::optional<Timing>& now) const {
    Result result = won_by(ok_trial(block(32), 100));
    store(scratch.path() / "old", result);
    if (now)
      result.ranking[0].timing = *now;
    else
      result.ranking.clear();
    won(result);
    return call({"report", "--against", "old", "--fail-above", "5%"});
  }
};

TEST_F(ReportCommand, WritesEachFormat) {
  tune_all();
  for (const std::string name : {"a.html", "a.md", "new/a.csv", "a.JSON"}) {
    ASSERT_EQ(call({"report", "--out", name}).status, 0);
    EXPECT_TRUE(mentions(read_file(scratch.path() / name), {"NVIDIA H100 80GB HBM3"}));
  }
  ASSERT_EQ(call({"report"}).status, 0);
  EXPECT_TRUE(read_file(scratch.path() / "report.html").starts_with("<!doctype html>"));
}

TEST_F(ReportCommand, NarrowsByDeviceAndSpace) {
  tune_all();
  device = sample_device("NVIDIA H200");
  tune_all();
  space.name = "other";
  tune_all();
  const Json json =
      Json::parse(call({"report", "--json", "--device", "h200", "--space", "scale"}).out);
  ASSERT_EQ(json.at("devices").size(), 1U);
  EXPECT_EQ(json.at("devices")[0].at("name"), "NVIDIA H200");
  EXPECT_EQ(json.at("trials").size(), 8U);
}

TEST_F(ReportCommand, SaysWhatIsWrong) {
  expect_refusal({"report"}, {"no results in cache", "tune --space"});
  tune_all();
  expect_refusal({"report", "--out", "a.pdf"}, {"a.pdf", ".html"});
  expect_refusal({"report", "--device", "a100"}, {"'a100'", "nvidia-h100-80gb-hbm3"});
  expect_refusal({"report", "--space", "blur.json"}, {"'blur'", "only for scale"});
  expect_refusal({"report", "--fail-above", "5%"}, {"--against"});
  expect_refusal({"report", "--against", "cache", "--fail-above", "0.05"}, {"such as 5%"});
  expect_refusal({"report", "--against", "nowhere"}, {"nowhere", "to compare with"});
  expect_refusal({"merge"}, {"tune merge A B"});
}

TEST_F(ReportCommand, FailsOnlyBeyondBothTheThresholdAndTheNoise) {
  EXPECT_EQ(check(Timing{104, 0.1, 15}).status, 0);
  EXPECT_EQ(check(Timing{110, 40, 15}).status, 0);
  EXPECT_TRUE(mentions(check(Timing{50, 0.1, 15}).out, {"faster", "-50.0%"}));
  const Finished slower = check(Timing{110, 0.1, 15});
  EXPECT_EQ(slower.status, 1);
  EXPECT_TRUE(mentions(slower.out, {"slower", "scale", "n=1000", "100 µs -> 110 µs (+10.0%)"}));
  EXPECT_EQ(call({"report", "--against", "old"}).status, 0);
  EXPECT_EQ(check(std::nullopt).status, 1);
  EXPECT_EQ(check(Timing{110, 0.1, 15, 1, true}).status, 2);
}

TEST_F(ReportCommand, ADisturbedResultFailsNoGate) {
  store(scratch.path() / "old", won_by(ok_trial(block(32), 100)));
  Result result = won_by(ok_trial(block(32), 200));
  result.warnings = {"2 processes were using the GPU, this one included"};
  won(result);
  const Finished finished = call({"report", "--against", "old", "--fail-above", "5%"});
  EXPECT_EQ(finished.status, 0);
  EXPECT_TRUE(mentions(finished.out, {"disturbed", "+100.0%"}));
}

TEST_F(ReportCommand, MarksBlindChecksAndScreeningTimes) {
  JournalWriter(journal_path(scratch.path() / "cache", device, "scale"))
      .append(ok_trial(block(32, "shared"), 300));
  Result result = won_by(ok_trial(block(32), 100));
  result.blind = {{"x", "unchanged"}};
  won(result);
  ASSERT_EQ(call({"report", "--out", "a.md"}).status, 0);
  EXPECT_TRUE(mentions(read_file(scratch.path() / "a.md"),
                       {"(blind)", "the check of 'x' is blind", "| 100 µs |", "| 300 µs† |",
                        "(shared has only a screening time)"}));
  const Finished answer = call({"lookup", "--space", "scale", "--device", device.name, "--json"});
  EXPECT_EQ(Json::parse(answer.out).at("blind").dump(),
            R"([{"argument":"x","passes":"unchanged"}])");
}

TEST_F(ReportCommand, CarriesMeasurementsThatItDoesNotKnow) {
  Trial trial = ok_trial(block(64), 3);
  trial.outcome.measurements = {{"sectors", 12.5}};
  JournalWriter(journal_path(scratch.path() / "cache", device, "scale")).append(trial);
  Result result = won_by(ok_trial(block(32), 2));
  result.ranking[0].measurements = {{"sectors", 7.25}};
  won(result);
  const Json trials = Json::parse(call({"report", "--json"}).out).at("trials");
  EXPECT_EQ(trials.at(0).at("measurements").at("sectors"), 12.5);
  EXPECT_EQ(trials.at(1).at("measurements").at("sectors"), 7.25);
  ASSERT_EQ(call({"report", "--out", "a.csv"}).status, 0);
  EXPECT_TRUE(mentions(read_file(scratch.path() / "a.csv"),
                       {"measurements.sectors", ",12.5\r", ",7.25\r"}));
}

TEST_F(ReportCommand, AFinalistKeepsTheCountersOfItsTrial) {
  Trial trial = ok_trial(block(64), 3);
  trial.outcome.measurements = {{"sectors", 12.5}};
  JournalWriter(journal_path(scratch.path() / "cache", device, "scale")).append(trial);
  Result result = won_by(trial);
  result.ranking[0].measurements = {{"varying_bits", 1}};
  won(result);
  const Json trials = Json::parse(call({"report", "--json"}).out).at("trials");
  ASSERT_EQ(trials.size(), 1);
  EXPECT_EQ(trials[0].at("measurements").at("sectors"), 12.5);
  EXPECT_EQ(trials[0].at("measurements").at("varying_bits"), 1);
}

TEST_F(ReportCommand, ReportsOnMergedCaches) {
  store(scratch.path() / "a", won_by(ok_trial(block(32), 2)));
  store(scratch.path() / "b", won_by(ok_trial(block(64), 1)), space, sample_device("NVIDIA H200"));
  const Finished merged = call({"merge", "a", "b", "--json"});
  EXPECT_EQ(Json::parse(merged.out).at("merged").size(), 2U);
  EXPECT_EQ(facts().crossings.size(), 1U);
}

}  // namespace
}  // namespace varitune::test
