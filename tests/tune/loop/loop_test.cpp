// The tuning loop against an executor with scripted outcomes, so that each decision is exact.
#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "core/space/reader.hpp"
#include "core/store/winners.hpp"
#include "testing/testing.hpp"
#include "tune/session/session.hpp"

namespace varitune::test {
namespace {

Outcome took(double time_us, double spread_us = 0.01) {
  return {.timing = Timing{time_us, spread_us, 5}, .resources = Resources{}, .validated = true};
}

class Scripted final : public Executor {
 public:
  const Capability& capability() const override { return capability_; }

  void submit(Order order) override {
    if (const auto* trial = std::get_if<Screening>(&order)) {
      screened.push_back(trial->configuration.at("X").as_int());
      events_.emplace_back(Screened{trial->id, screening(screened.back())});
    } else if (const auto* round = std::get_if<Final>(&order)) {
      FinalRound result;
      announced = round->upcoming;
      finals.emplace_back();
      for (const Configuration& finalist : round->finalists) {
        finals.back().push_back(finalist.at("X").as_int());
        result.outcomes.push_back((final ? final : screening)(finals.back().back()));
      }
      events_.emplace_back(result);
    } else if (const auto* probe = std::get_if<Probe>(&order)) {
      probed.push_back(probe->task.problem);
      events_.emplace_back(FinalRound{.refusal = "this executor has one size"});
    } else {
      events_.clear();
    }
  }

  std::optional<Event> wait(std::chrono::microseconds) override {
    Event event = events_.at(0);
    events_.pop_front();
    return event;
  }

  std::function<Outcome(std::int64_t)> screening = [](std::int64_t x) { return took(1000.0 / x); };
  std::function<Outcome(std::int64_t)> final;
  std::vector<std::int64_t> screened;
  std::vector<std::vector<std::int64_t>> finals;
  std::vector<Problem> announced, probed;

 private:
  Capability capability_{{.name = "Scripted GPU"}, "scripted", 2};
  std::deque<Event> events_;
};

class Loop : public ::testing::Test {
 protected:
  Loop() {
    scratch.write("k.cu", "X");
    options.cache_dir = scratch.path() / "cache";
  }

  ProblemResult run(std::string_view values = "range(1, 21)") {
    executor.screened.clear();
    executor.finals.clear();
    const std::string text =
        fmt::format(R"({{"kernel": {{"source": "k.cu", "entry": "k"}}, "arguments": [],
      "parameters": {{"X": "{}"}}, "launch": {{"block": [1], "grid": [1]}}, "reference": "none"}})",
                    values);
    std::vector<ProblemResult> results;
    tune_on(executor,
            std::make_shared<Bundle>(make_bundle(read_space(scratch.write("k.json", text)))),
            settled(options), results);
    return results.at(0);
  }

  Result stored() const {
    return read_winners(*options.cache_dir / "scripted-gpu/k.json", {}).value().results.at(0);
  }
  std::int64_t winner() const { return stored().ranking.at(0).parameters.at("X").as_int(); }

  Scratch scratch;
  Scripted executor;
  TuneOptions options;
};

using Xs = std::vector<std::int64_t>;

TEST_F(Loop, TheFinalRoundHasTheContendersAndTheBaselineAndDecides) {
  executor.final = [](std::int64_t x) {
    return took(x == 19 ? 40 : x == 18 ? 40.001 : 1000.0 / x);
  };
  const ProblemResult result = run();
  EXPECT_EQ(executor.screened.front(), 1);
  EXPECT_EQ(executor.finals, (std::vector<Xs>{{20, 19, 18, 17, 1}}));
  EXPECT_EQ(winner(), 19);
  EXPECT_EQ(result.best->outcome.timing->time_us, 40);
  EXPECT_EQ(result.baseline->outcome.timing->time_us, 1000);
  EXPECT_EQ(result.ties, std::vector{(Configuration{{"X", 18}})});
}

TEST_F(Loop, TheFinalRoundAnnouncesTheProbesThatNeedACompile) {
  scratch.write("k.cu", "X N");
  const Path space = scratch.write("k.json", R"({"kernel": {"source": "k.cu", "entry": "k"},
      "problems": [{"m": 64, "n": 64}], "parameters": {"X": [1, 2]}, "defines": {"N": "n"},
      "arguments": [{"name": "out", "type": "int32", "shape": ["m", "n"], "role": "out"}],
      "launch": {"block": [1], "grid": [1]}, "reference": {"parameters": {}}})");
  std::vector<ProblemResult> results;
  tune_on(executor, std::make_shared<Bundle>(make_bundle(read_space(space))), settled(options),
          results);
  const Problem next{{"m", 64}, {"n", 65}};
  EXPECT_EQ(executor.announced, std::vector{next});
  EXPECT_EQ(std::ranges::count(executor.probed, next), 1);
}

TEST_F(Loop, AFinalistThatFailsMakesRoomForAnother) {
  executor.final = [](std::int64_t x) {
    return x > 15 ? Outcome{Status::wrong_result, "bad"} : took(1000.0 / x);
  };
  const ProblemResult result = run();
  EXPECT_EQ(winner(), 15);
  EXPECT_EQ(result.trials.back().outcome.status, Status::wrong_result);
  EXPECT_EQ(run().trials.back().outcome.status, Status::wrong_result);
  EXPECT_TRUE(executor.finals.empty());
}

TEST_F(Loop, ASecondRunMeasuresNothingAndAGrownSpaceOnlyWhatIsNew) {
  run();
  const ProblemResult again = run();
  EXPECT_TRUE(executor.screened.empty() && executor.finals.empty());
  EXPECT_EQ(again.trials.size(), 20U);
  EXPECT_TRUE(again.trials.front().resumed && again.best->resumed);
  run("[30] + list(range(1, 21))");
  EXPECT_EQ(executor.screened, Xs{30});
  EXPECT_EQ(winner(), 30);
  run("range(1, 11)");
  EXPECT_TRUE(executor.screened.empty());
  EXPECT_EQ(winner(), 10);
}

TEST_F(Loop, NewTrialsThatCannotWinBringNoFinalRound) {
  run("[1] + list(range(10, 21))");
  run("range(1, 21)");
  EXPECT_EQ(executor.screened.size(), 8U);
  EXPECT_TRUE(executor.finals.empty());
  EXPECT_EQ(stored().trials, 20U);
}

TEST_F(Loop, StoredTrialsCountTowardsTheBudget) {
  options.trials = 6;
  run();
  options.trials = 9;
  EXPECT_EQ(run().trials.size(), 9U);
  EXPECT_EQ(executor.screened.size(), 3U);
}

TEST_F(Loop, AShortRunKeepsTheWinnerEvenWithoutItsJournal) {
  run();
  options.trials = 2;
  options.fresh = true;
  options.strategy = "exhaustive";
  run();
  EXPECT_EQ(executor.screened, (Xs{1, 2}));
  EXPECT_EQ(winner(), 20);
  std::filesystem::remove(*options.cache_dir / "scripted-gpu/k.trials.jsonl");
  run();
  EXPECT_EQ(winner(), 20);
}

TEST_F(Loop, OnlyNarrowsTheRunButNotTheCache) {
  run();
  options.only = {{"X", 5}};
  options.fresh = true;
  const ProblemResult result = run();
  EXPECT_EQ(executor.screened, Xs{5});
  EXPECT_EQ(result.best->parameters.at("X"), 5);
  EXPECT_EQ(winner(), 20);
}

TEST_F(Loop, AnInterruptedRunKeepsItsTrialsAndLeavesTheWinner) {
  run("[1, 2]");
  options.progress = [](const Progress& progress) { return progress.result.trials.size() < 7; };
  EXPECT_TRUE(run().interrupted);
  EXPECT_EQ(winner(), 2);
  options.progress = {};
  run();
  EXPECT_EQ(executor.screened.size(), 13U);
}

TEST_F(Loop, AStoredWinnerThatNowFailsIsStruckOutEvenByAnInterruptedRun) {
  run("[3, 1, 2]");
  options.fresh = true;
  executor.screening = [](std::int64_t) { return Outcome{Status::wrong_result}; };
  options.progress = [](const Progress&) { return false; };
  EXPECT_TRUE(run("[3, 1, 2]").interrupted);
  EXPECT_EQ(winner(), 2);
}

TEST_F(Loop, FailuresThatMayPassAreTriedAgain) {
  executor.screening = [](std::int64_t x) {
    return Outcome{.status = x == 2 ? Status::timeout : Status::launch_error, .retry = x == 3};
  };
  EXPECT_FALSE(run("[1, 2, 3]").best);
  EXPECT_EQ(stored().failed.size(), 3U);
  run("[1, 2, 3]");
  EXPECT_EQ(executor.screened, Xs{3});
  options.timeout_s *= 2;
  run("[1, 2, 3]");
  EXPECT_EQ(executor.screened, (Xs{2, 3}));
}

TEST_F(Loop, StoresWhatWasIncorrectButNotWhatMetALimit) {
  const std::vector<Outcome> outcomes{took(1),
                                      {Status::wrong_result},
                                      {Status::fault},
                                      {.status = Status::fault, .retry = true},
                                      {Status::launch_error},
                                      {Status::timeout}};
  executor.screening = [&](std::int64_t x) { return outcomes.at(x); };
  run("range(6)");
  EXPECT_EQ(stored().incorrect, (std::vector<Configuration>{{{"X", 1}}, {{"X", 2}}}));
}

TEST_F(Loop, TrialsThatDeserveAnotherTryGoFirst) {
  options.strategy = "random";
  options.trials = 5;
  executor.screening = [](std::int64_t) { return Outcome{.status = Status::fault, .retry = true}; };
  run();
  const Xs failed = executor.screened;
  options.seed = 1;
  run();
  EXPECT_EQ(executor.screened, failed);
}

TEST_F(Loop, ATimeoutTooShortForTheWinnerLeavesItStored) {
  run();
  options.fresh = true;
  options.timeout_s = 1e-5;
  executor.screening = [](std::int64_t) { return Outcome{Status::timeout}; };
  run();
  EXPECT_EQ(winner(), 20);
}

TEST_F(Loop, TheBestUnderOnlyHasBeenThroughAFinalRound) {
  run();
  options.only = {{"X", 5}};
  run();
  EXPECT_EQ(std::ranges::count(executor.finals.at(0), 5), 1);
}

TEST_F(Loop, StopsEarlyOnlyWhereEveryVariantFailsToCompileAlike) {
  options.strategy = "exhaustive";
  options.fresh = true;
  executor.screening = [](std::int64_t) {
    return Outcome{Status::compile_error, "expected a ';'"};
  };
  EXPECT_LT(run("range(1, 501)").trials.size(), 25U);
  executor.screening = [](std::int64_t x) {
    return x < 250 ? Outcome{Status::compile_error, "no"} : took(1);
  };
  EXPECT_EQ(run("range(1, 501)").trials.size(), 500U);
  executor.screening = [](std::int64_t x) {
    return x < 500 ? Outcome{Status::compile_error, "static assertion failed"} : took(1);
  };
  EXPECT_TRUE(run("range(1, 501)").best);
}

TEST_F(Loop, ATimeBudgetEndsTheSearchAndIsSpentForTheNextRun) {
  options.strategy = "random";
  options.seconds = 0.05;
  const std::size_t trials = run("range(1, 100001)").trials.size();
  EXPECT_LT(trials, 100'000U);
  EXPECT_EQ(run("range(1, 100001)").trials.size(), trials);
  EXPECT_TRUE(executor.screened.empty());
}

TEST(Cards, OneModelSharesASearch) {
  const auto groups = group_by_model({{{.name = "A"}, 0}, {{.name = "B"}, 1}, {{.name = "A"}, 2}});
  ASSERT_EQ(groups.size(), 2U);
  EXPECT_EQ(groups[0].at(1).index, 2);
  EXPECT_EQ(groups[1].size(), 1U);
}

}  // namespace
}  // namespace varitune::test
