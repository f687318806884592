// Ranking kernels, choosing launches, and keeping what holds, on traces that pass through their
// files.
#include "tools/speedup/plan.hpp"

#include <algorithm>
#include <cstring>
#include <nlohmann/json.hpp>

#include "testing/testing.hpp"
#include "tools/speedup/speedup_summary.hpp"
#include "tools/speedup/trial_runs.hpp"

namespace varitune::test {
namespace {

using injection::TracedCall;
using injection::TracedKernel;

/// So many launches of a kernel that takes a size and a step.
TracedCall call(std::uint32_t blocks, std::uint64_t count, std::uint64_t each_us, int step = 0) {
  TracedCall made{{{blocks}, {256}}, 0, {Bytes(4, std::byte{7}), Bytes(4)}};
  std::memcpy(made.arguments[1].data(), &step, sizeof step);
  made.count = count;
  made.nanoseconds = 1000 * count * each_us;
  return made;
}

injection::Trace recorded(const injection::Trace& trace) {
  const Scratch folder;
  write_trace(folder.path(), trace);
  return injection::read_traces(folder.path());
}

TEST(Plan, RanksByTimeAndLeavesWhatCannotMatter) {
  TracedKernel clustered{"clustered", "a", 0, {call(8, 10, 100)}};
  clustered.calls[0].can_be_replaced = false;
  const injection::Trace trace = recorded(
      {{"often", "a", 0, {call(1, 90, 1)}}, clustered, {"long", "a", 0, {call(8, 1, 9000)}}});
  ASSERT_EQ(trace.size(), 3);
  EXPECT_EQ(trace[0].name, "long");
  EXPECT_DOUBLE_EQ(speedup::total_us(trace), 10090);
  EXPECT_EQ(speedup::why_not_worth_tuning(trace, 0), std::nullopt);
  EXPECT_TRUE(mentions(speedup::why_not_worth_tuning(trace, 1).value_or(""), {"clusters"}));
  EXPECT_TRUE(mentions(speedup::why_not_worth_tuning(trace, 2).value_or(""), {"under 1%"}));
}

TEST(Plan, EachSizeThatMattersGetsASearchAndTheFirstLaunchDoesNot) {
  const injection::Trace trace =
      recorded({{"k", "a", 0, {call(1, 1, 5), call(100, 10, 30), call(900, 2, 350)}}});
  const std::vector<speedup::LaunchGroup> groups = speedup::choose_launches(trace[0]);
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[0].sample->launch.grid.x, 900);
  EXPECT_EQ(groups[1].sample->launch.grid.x, 100);
  EXPECT_FALSE(groups[0].grid_varies());
}

TEST(Plan, AShrinkingGridIsOneSearchThatKnowsWhichScalarsChange) {
  TracedKernel kernel{"k", "a"};
  for (int step = 0; step < 100; ++step)
    kernel.calls.push_back(call(100 - step, 1, 100 - step, step));
  const std::vector<speedup::LaunchGroup> groups = speedup::choose_launches(kernel);
  ASSERT_EQ(groups.size(), 1);
  EXPECT_EQ(groups[0].least.x, 1);
  EXPECT_EQ(groups[0].most.x, 100);
  EXPECT_GT(groups[0].sample->launch.grid.x, 60);
  EXPECT_FALSE(groups[0].varies({0, 0, 4}));
  EXPECT_TRUE(groups[0].varies({1, 0, 4}));
  EXPECT_FALSE(groups[0].varies({1, 2, 2}));
}

TEST(Plan, TheBudgetFollowsTheTime) {
  EXPECT_DOUBLE_EQ(speedup::Budget(12, 4).take(3), 9);
  EXPECT_DOUBLE_EQ(speedup::Budget(12, 1000).take(1), 1);
  EXPECT_DOUBLE_EQ(speedup::Budget(0.5, 1).take(1), 0.5);
  EXPECT_DOUBLE_EQ(speedup::Budget(600, 1).take(1), 15);
}

TEST(Plan, OneKernelsFinalRoundDoesNotTakeTheNextOnesSearch) {
  speedup::Budget budget(8, 4);
  EXPECT_DOUBLE_EQ(budget.take(1), 2);
  budget.settle(9);
  EXPECT_DOUBLE_EQ(budget.take(1), 2);
  budget.settle(1);
  EXPECT_DOUBLE_EQ(budget.take(1), 2.5) << "what one leaves goes to the others";
  budget.settle(9);
  EXPECT_DOUBLE_EQ(budget.take(1), 0) << "no time would be left for its check";
}

TEST(Plan, WorkStopsAtOneTimeAfterTheBudget) {
  speedup::Budget budget(6, 2);
  EXPECT_DOUBLE_EQ(budget.most_left(), 19);
  budget.take(1);
  budget.settle(11);
  EXPECT_DOUBLE_EQ(budget.most_left(), 8);
  budget.take(1);
  budget.settle(8);
  EXPECT_DOUBLE_EQ(budget.most_left(), 0);
}

/// A program of three kernels. Each one's variant halves its time, unless a test says otherwise.
class TrialRuns : public ::testing::Test {
 protected:
  using Effect = std::function<void(speedup::TrialRun&, TracedKernel&, bool compares)>;

  speedup::TrialRun run_with(const speedup::Candidates& with, bool compares) const {
    speedup::TrialRun made;
    for (const std::string name : {"a", "b", "c"}) {
      TracedKernel kernel{name, "image", 0, {call(8, launches, each_us)}, launches};
      if (std::ranges::count(with, name, &injection::KernelReplacements::name) > 0) {
        kernel.replaced = launches;
        kernel.calls[0].nanoseconds /= 2;
        if (name == "b") on_b(made, kernel, compares);
      }
      made.trace.push_back(kernel);
    }
    return made;
  }

  /// The kernels that are kept, and then the reasons for the others.
  std::string kept() const {
    speedup::Candidates candidates{{"a", "image"}, {"b", "image"}, {"c", "image"}};
    std::string names, reasons;
    keep_what_holds(
        candidates, run_with({}, false),
        [&](const auto& with, bool compares) { return run_with(with, compares); },
        [&](const auto& kernel, const std::string& reason) {
          reasons += " " + kernel.name + ": " + reason;
        });
    for (const auto& each : candidates) names += each.name;
    return names + reasons;
  }

  Effect on_b = [](auto&, auto&, bool) {};
  std::uint64_t launches = 10, each_us = 100;
};

TEST_F(TrialRuns, KeepOnlyWhatIsRightAndFasterInTheProgram) {
  EXPECT_EQ(kept(), "abc");
  on_b = [](auto&, TracedKernel& kernel, bool compares) { kernel.differed = compares ? 1 : 0; };
  EXPECT_EQ(kept(), "ac b: its variant gave other results in the program");
  on_b = [](speedup::TrialRun& made, auto&, bool) { made.passes_check = false; };
  EXPECT_EQ(kept(), "ac b: --check failed with its variant");
  on_b = [](speedup::TrialRun& made, auto&, bool) { made.ending.status = 256; };
  EXPECT_EQ(kept(), "ac b: the program ended otherwise with its variant");
  on_b = [](auto&, TracedKernel& kernel, bool) { kernel.calls[0].nanoseconds *= 2; };
  EXPECT_EQ(kept(), "ac b: its variant is faster alone, but not in the program");
}

TEST_F(TrialRuns, KeepNothingWhereLaunchesCostMoreThanKernels) {
  launches = 100'000, each_us = 1;
  EXPECT_TRUE(kept().starts_with(" a: it gains less than watching"));
}

TEST(SpeedupSummary, SaysWhereStartingCostsMoreThanTheKernelsGain) {
  const auto warns = [](double saved_us, bool needs_cupti) {
    const speedup::ProgramOutcome outcome{"./app",
                                          "NVIDIA H100",
                                          {1e5, 1},
                                          {1e5 - saved_us, 1},
                                          {{"relax", "", "", 1, 1, 1e5, 1e5 - saved_us}},
                                          needs_cupti};
    return outcome_text(outcome).find("only longer runs gain") != std::string::npos;
  };
  EXPECT_TRUE(warns(1000, false));
  EXPECT_FALSE(warns(15'000, false));
  EXPECT_TRUE(warns(15'000, true));
  EXPECT_FALSE(warns(50'000, true));
}

TEST(SpeedupSummary, GivesEachKernelsGainOrReasonAndKeepsNamesAsText) {
  const speedup::ProgramOutcome outcome{
      "./app <in",
      "NVIDIA H100",
      {1000, 2},
      {600, 1.5},
      {{"relax<b>", "", "", 0.8, 20, 800, 400, {{"auto.swap", 1}}, {"x and y are swapped: 2.0×"}},
       {"fill", "", "", 0.2, 1, 200, 200, {}, {}, "none of 9 variants was faster"}}};
  EXPECT_TRUE(mentions(outcome_text(outcome),
                       {"80%", "x and y are swapped", "left as it is: none of 9", "1.7×"}));
  EXPECT_TRUE(mentions(outcome_page(outcome), {"relax&lt;b&gt;", "./app &lt;in"}));
  const Json json = outcome_json(outcome);
  EXPECT_DOUBLE_EQ(json["speedup"], 1000.0 / 600);
  EXPECT_EQ(json["kernels"][0]["speedup"], 2);
  EXPECT_EQ(json["kernels"][0]["parameters"]["auto.swap"], 1);
  EXPECT_TRUE(json["kernels"][0]["left"].is_null());
}

}  // namespace
}  // namespace varitune::test
