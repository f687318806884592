// `tune import`, and the rule that it learns.
#include <set>

#include "tune/needs/recorded_range.hpp"

namespace varitune::test {
namespace {

using Import = RecordedRange;

TEST_F(Import, TheRuleIsNearlyTheBestAtUnseenSizesAndSaysHowNear) {
  const Finished run = import(record(60));
  ASSERT_EQ(run.status, 0) << run.err;
  const Lookup stored = lookup();
  constexpr int count = 300;
  double share = 0;
  Choice choice;
  for (int i = 0; i < count; ++i) {
    const Problem size = random_size();
    choice = stored.find({card}, size);
    ASSERT_EQ(choice.match, Match::rule) << size;
    const bool wide = choice.parameters.at("WIDE") == 1;
    ASSERT_TRUE(!wide || size.at("n").as_int() % 4 == 0) << size;
    share += best_us(size) / time_us(size, choice.parameters.at("TILE").as_int(), wide) / count;
  }
  EXPECT_GT(share, 0.97);
  EXPECT_NEAR(choice.expected_share.value_or(0), share, 0.02);
  EXPECT_FALSE(choice.validated);

  const Choice beyond = stored.find({card}, {{"m", 9000}, {"n", 9002}});
  EXPECT_EQ(beyond.match, Match::nearest_problem);
  EXPECT_FALSE(beyond.expected_share);
  EXPECT_GE(beyond.parameters.at("TILE").as_int(), 16);
}

TEST_F(Import, ServesNothingWithoutTheUsersWord) {
  const Path times = scratch.write("times.csv", record(6) + "2048,8,8,0,ok,1\n");
  ASSERT_EQ(tune({"import", "--space", "k.json", "--data", times, "--device", card}, scratch.path())
                .status,
            0);
  for (const int m : {100, 2048})
    EXPECT_EQ(lookup().find({card}, {{"m", m}, {"n", 8}}).match, Match::baseline);
  EXPECT_NE(tune({"export", "--format", "header"}, scratch.path()).status, 0);
}

TEST_F(Import, KeepsToTheNumberOfVariantsAndShowsThemInReports) {
  const Finished run = import(record(12), {"--variants", "3", "--json"});
  EXPECT_EQ(Json::parse(run.out).at("rules").at(0).at("variants").size(), 3) << run.err;
  EXPECT_TRUE(mentions(tune({"report", "--json"}, scratch.path()).out, {"expected_share"}));
  ASSERT_EQ(tune({"report", "--out", "r.md"}, scratch.path()).status, 0);
  EXPECT_TRUE(mentions(read_file(scratch.path() / "r.md"), {"m=1..1024", "TILE="}));
}

TEST_F(Import, AVariantThatFailedAnywhereServesNowhere) {
  ASSERT_EQ(import(record(12) + "3,10,1,0,wrong_result,\n3,10,2,0,ok,2\n").status, 0);
  EXPECT_NE(lookup().find({card}, {{"m", 1}, {"n", 14}}).parameters.at("TILE"), 1);
}

TEST_F(Import, OnlyALaterImportOverrulesAFailure) {
  const std::string timed = "2048,8,1,0,1\n2048,8,2,0,2\n";
  ASSERT_EQ(import("m,n,TILE,WIDE,time_us\n2048,8,1,0,\n" + timed).status, 0);
  EXPECT_EQ(lookup().find({card}, {{"m", 2048}, {"n", 8}}).parameters.at("TILE"), 2);
  ASSERT_EQ(import("m,n,TILE,WIDE,time_us\n" + timed).status, 0);
  EXPECT_EQ(lookup().find({card}, {{"m", 2048}, {"n", 8}}).parameters.at("TILE"), 1);
}

TEST_F(Import, AVariantThatFailedBeyondTheRangeServesNowhereEither) {
  const Finished run =
      import("m,n,TILE,WIDE,time_us\n2048,8,1,0,1\n2048,8,2,0,2\n5001,8,1,0,\n5001,8,2,0,4\n");
  EXPECT_TRUE(mentions(run.err, {"TILE=1", "m=5001"}));
  EXPECT_EQ(lookup().find({card}, {{"m", 2049}, {"n", 8}}).parameters.at("TILE"), 2);
}

TEST_F(Import, AVariantThatFailedInAnEarlierImportServesNowhere) {
  ASSERT_EQ(import("m,n,TILE,WIDE,time_us\n5001,8,1,0,\n5001,8,2,0,4\n").status, 0);
  EXPECT_TRUE(mentions(import("m,n,TILE,WIDE,time_us\n2048,8,1,0,1\n2048,8,2,0,2\n").err,
                       {"m=5001", "of an earlier import"}));
  EXPECT_TRUE(mentions(import("m,n,TILE,WIDE,time_us\n6000,8,1,0,1\n6000,8,2,0,\n").err,
                       {"every variant lacks a time"}));
  EXPECT_EQ(lookup().find({card}, {{"m", 2049}, {"n", 8}}).parameters.at("TILE"), 2);
  EXPECT_EQ(import("m,n,TILE,WIDE,time_us\n7000,8,1,0,1\n").status, 0);
}

TEST_F(Import, AParameterIsNotTakenForASizeAndComputedSizesFollow) {
  scratch.write("k.json", R"json({"kernel": {"source": "k.cu", "entry": "k"},
    "problems": [{"n": {"range": [1, 1024]}, "total": {"expression": "3 * n"}}], "parameters": {"N": [1, 2]},
    "constraints": ["total % N == 0"], "arguments": [], "launch": {"block": [32], "grid": ["n"]},
    "reference": "none"})json");
  ASSERT_EQ(import("N,time_us\n1,5\n2,3\n", {"--problem", "n=400"}).status, 0);
  EXPECT_TRUE(mentions(read_file(scratch.path() / "cache/nvidia-h100/k.trials.jsonl"),
                       {R"("n":400)", R"("total":1200)"}));
}

TEST_F(Import, AMergeKeepsTheRuleThatKnowsMoreSizes) {
  ASSERT_EQ(import(record(30), {"--cache-dir", "long"}).status, 0);
  ASSERT_EQ(import(record(5)).status, 0);
  ASSERT_EQ(tune({"merge", "long", "cache", "--cache-dir", "joined"}, scratch.path()).status, 0);
  const Problem size = random_size();
  EXPECT_EQ(lookup("joined").find({card}, size).expected_share,
            lookup("long").find({card}, size).expected_share);
}

TEST_F(Import, ARuleSurvivesAMerge) {
  ASSERT_EQ(import(record(8)).status, 0);
  ASSERT_EQ(tune({"merge", "cache", "--cache-dir", "joined"}, scratch.path()).status, 0);
  const Problem size = random_size();
  EXPECT_EQ(lookup("joined").find({card}, size).match, Match::rule);
  EXPECT_EQ(lookup("joined").find({card}, size).parameters, lookup().find({card}, size).parameters);
}

TEST_F(Import, NamesWhatTheDataLacks) {
  const auto refused = [&](const std::string& csv, const std::vector<std::string>& parts) {
    const Finished run = import(csv);
    EXPECT_EQ(run.status, 2);
    EXPECT_TRUE(mentions(run.err, parts));
  };
  refused("m,TILE,WIDE,time_us\n4,1,0,2\n", {"times.csv", "'n'", "--problem"});
  refused("m,n,WIDE,time_us\n4,8,0,2\n", {"times.csv", "'TILE'"});
  refused("m,n,TILE,WIDE,time_us\n4,8,3,0,2\n", {"times.csv", "TILE=3"});
  refused("m,n,TILE,WIDE,time_us\n4,8,1,0,2\nn/a,8,1,0,2\n", {"times.csv", "'m'", "'n/a'"});
  refused("m,n,TILE,WIDE,time_us\n4,8,1,0,\n", {"times.csv", "has a time"});
  refused("m,n,TILE,WIDE,time_us\n4,8,1,0,2\n5,8,1,0,\n", {"times.csv", "every variant", "m=5"});
  EXPECT_FALSE(exists(scratch.path() / "cache"));
  EXPECT_EQ(import("m,TILE,WIDE,time_us\n4,1,0,2\n", {"--problem", "n=8"}).status, 0);
}

}  // namespace
}  // namespace varitune::test
