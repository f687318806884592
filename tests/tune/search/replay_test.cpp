#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/store/journal.hpp"
#include "core/support/json.hpp"
#include "domains.hpp"
#include "testing/testing.hpp"

namespace varitune {
namespace {

class Replay : public testing::Test {
 protected:
  void write_csv(const Path& name, const Recording& recording) const {
    std::string text = "FORM,STAGING,BLOCK,ROWS,PAD,status,time_us\n";
    for (const Recording::Row& row : recording.rows) {
      for (const Value& value : row.values) text += value.text() + ",";
      text += row.time_us ? fmt::format("ok,{}\n", *row.time_us) : "launch_error,\n";
    }
    scratch.write(name, text);
  }

  void record(const std::string& context, int n, int block, double time_us) const {
    Trial trial{context, "source", {{"n", n}}, {{"BLOCK", block}}};
    trial.outcome.timing = Timing{time_us, 0, 1};
    JournalWriter(scratch.path() / "k.trials.jsonl").append(trial);
  }

  test::Finished run(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"replay", "--data"});
    return test::tune(arguments, scratch.path());
  }

  Json document(std::vector<std::string> arguments) const {
    arguments.emplace_back("--json");
    const test::Finished finished = run(arguments);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return Json::parse(finished.out);
  }

  test::Scratch scratch;
};

TEST_F(Replay, ExhaustiveHasNoBudgetAndFindsTheOptimum) {
  write_csv("k.csv", test::forms());
  Json result = document({"k.csv", "--strategy", "exhaustive"});
  EXPECT_EQ(result["evaluations"], test::forms().rows.size());
  EXPECT_EQ(
      dump(result["best"]),
      R"({"parameters":{"FORM":"tiled","STAGING":"shared","BLOCK":96,"ROWS":3,"PAD":1},"time_us":1.0})");
}

TEST_F(Replay, FollowsSeedBudgetAndProposalsInFlight) {
  write_csv("k.csv", test::forms());
  Json first = document({"k.csv", "--budget", "30", "--seed", "4"});
  EXPECT_EQ(first["evaluations"], 30);
  EXPECT_EQ(first, document({"k.csv", "--budget", "30", "--seed", "4"}));
  EXPECT_NE(first, document({"k.csv", "--budget", "30", "--seed", "5"}));
  EXPECT_NE(first, document({"k.csv", "--budget", "30", "--seed", "4", "--in-flight", "16"}));
  EXPECT_TRUE(test::mentions(run({"k.csv", "--strategy", "random"}).out, {"200 of 1,632", "Best"}));
}

TEST_F(Replay, StartsFromAPriorButNeverFromTheDataItself) {
  write_csv("k.csv", test::forms());
  write_csv("other.csv", test::forms(160, 2));
  EXPECT_EQ(
      document({"k.csv", "--prior", "other.csv", "--budget", "1"})["best"]["parameters"]["BLOCK"],
      160);
  EXPECT_EQ(document({"k.csv", "--prior", "./k.csv", "--budget", "9"}),
            document({"k.csv", "--budget", "9"}));
}

TEST_F(Replay, TakesOneProblemOfAJournalAndItsLatestTimes) {
  record("old", 1, 16, 0.5);
  record("a", 1, 32, 1);
  record("a", 1, 64, 2);
  record("b", 2, 128, 7);
  record("a", 1, 32, 3);
  Json first = document({"k.trials.jsonl"});
  EXPECT_EQ(first["evaluations"], 2);
  EXPECT_EQ(first["best"]["parameters"]["BLOCK"], 64);
  EXPECT_EQ(document({"k.trials.jsonl", "--problem", "n=2"})["best"]["time_us"], 7);
  EXPECT_TRUE(test::mentions(run({"k.trials.jsonl"}).err, {"2 problems", "left out 1 trial"}));
  EXPECT_TRUE(test::mentions(run({"k.trials.jsonl", "--problem", "n=3"}).err, {"n=3", "n=1; n=2"}));
}

TEST_F(Replay, SaysWhatIsWrongInItsExitStatus) {
  scratch.write("failed.csv", "A,time_ms\n1,\n2,\n");
  scratch.write("unrelated.csv", "B,time_ms\n1,1\n");
  const test::Finished failed = run({"failed.csv", "--json"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_EQ(Json::parse(failed.out)["evaluations"], 2);
  EXPECT_TRUE(Json::parse(failed.out).at("best").is_null());
  for (const std::vector<std::string>& arguments : {std::vector<std::string>{"missing.csv"},
                                                    {"failed.csv", "--budget", "0"},
                                                    {"failed.csv", "--budget", "30s"},
                                                    {"failed.csv", "--strategy", "guess"},
                                                    {"failed.csv", "--prior", "unrelated.csv"}}) {
    const test::Finished finished = run(arguments);
    EXPECT_EQ(finished.status, 2);
    EXPECT_TRUE(test::mentions(finished.err, {arguments.back()}));
  }
}

TEST_F(Replay, RefusesMoreParametersThanASpaceCanHave) {
  std::string header, row;
  for (int column = 0; column < 10'000; ++column)
    header += fmt::format("P{},", column), row += "1,";
  scratch.write("wide.csv", header + "time_us\n" + row + "5\n");
  const test::Finished refused = run({"wide.csv"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_TRUE(test::mentions(refused.err, {"wide.csv", "10,000 parameters", "limit is 320"}));
}

TEST_F(Replay, RefusesAFilePastTheLimitUnread) {
  std::filesystem::resize_file(scratch.write("long.csv", "P,time_us\n"), std::uintmax_t{3} << 30);
  const test::Finished refused = run({"long.csv"});
  EXPECT_EQ(refused.status, 2);
  EXPECT_TRUE(test::mentions(refused.err, {"long.csv", "limit of 2.00 GiB"}));
}

TEST(Landscape, AStrategySeesOnlyTheTimesThatItAskedFor) {
  Recording recording = test::forms();
  const Landscape original(recording);
  const std::vector<Evaluation> before = replay(original, "auto", {3, 40});
  search::PointSet asked;
  for (const Evaluation& evaluation : before) asked.insert(evaluation.point);
  for (Recording::Row& row : recording.rows) {
    Configuration configuration;
    for (std::size_t i = 0; i < row.values.size(); ++i)
      configuration.set(recording.parameters[i], row.values[i]);
    if (!asked.contains(*original.domain().locate(configuration))) row.time_us = 0.001;
  }
  const std::vector<Evaluation> after = replay(Landscape(recording), "auto", {3, 40});
  ASSERT_EQ(after.size(), 40U);
  for (std::size_t i = 0; i < after.size(); ++i) EXPECT_EQ(after[i].point, before[i].point);
}

}  // namespace
}  // namespace varitune
