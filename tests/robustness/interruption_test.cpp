// Runs that are killed or interrupted, and processes of theirs that crash or hang.
#include <algorithm>
#include <csignal>
#include <set>
#include <thread>

#include "core/support/random.hpp"
#include "robustness/project.hpp"

namespace varitune::test {
namespace {

using std::chrono::microseconds;
using std::chrono::steady_clock;

std::size_t distinct(const std::vector<Trial>& trials) {
  std::set<std::string> keys;
  for (const Trial& trial : trials) keys.insert(trial_key(trial.context, trial.parameters));
  return keys.size();
}

/// The lines that are whole.
std::string finished_text(const Project& project) {
  const std::string text = project.lines() == 0 ? "" : read_file(project.journal());
  return text.substr(0, text.rfind('\n') + 1);
}

TEST(Survival, APauseOfTheWholeJobIsNotHeldAgainstAVariant) {
  Project project("[0]");
  // The compiler stops `tune`, its worker's parent, for longer than a compile may take.
  project.wrap_compiler(R"sh(case $unit in *copy.cu*) mkdir "$PAUSED" && {
    tuner=$(cut -d' ' -f4 /proc/$PPID/stat); kill -STOP $tuner; sleep 21; kill -CONT $tuner; sleep 1; } ;; esac)sh");
  project.environment["PAUSED"] = project.scratch.path() / "paused";
  project.environment["XDG_CACHE_HOME"] = project.scratch.path() / "compiled";
  EXPECT_EQ(project.tune({"--compile-timeout", "20s", "--jobs", "1"}).trial(0).status, "ok");
  EXPECT_TRUE(exists(project.scratch.path() / "paused"));
}

TEST(Survival, FiftyKillsLeaveAWholeCacheWithEachTrialOnce) {
  constexpr std::size_t variants = 120;
  Project project("range(500000, 500120)");  // some milliseconds a trial, however fast the build
  project.environment["XDG_CACHE_HOME"] = project.scratch.path() / "compiled";
  Random random(50);
  std::string kept;
  std::set<std::size_t> progress;
  for (int round = 0; round < 50; ++round) {
    Child child(project.command(), project.folder, project.environment);
    // Of every three, one falls while it starts and compiles, and two just after it has stored a
    // trial. Those that come after the last trial fall among the finalists.
    if (round < 8 || round % 3 == 0) {
      const auto moment =
          steady_clock::now() + microseconds(random.below(round < 8 ? 500'000 : 100'000));
      const std::size_t enough = project.lines() + 3;
      eventually([&] { return steady_clock::now() >= moment || project.lines() >= enough; });
    } else {
      const std::size_t goal = std::min(variants, project.lines() + 1 + random.below(8));
      ASSERT_TRUE(eventually([&] { return project.lines() >= goal; })) << "round " << round;
      std::this_thread::sleep_for(microseconds(random.below(goal == variants ? 200'000 : 3'000)));
    }
    kill(child.pid(), SIGKILL);
    const Finished finished = child.wait();
    ASSERT_TRUE(finished.status == 128 + SIGKILL || finished.status == 0) << finished.err;
    ASSERT_TRUE(no_orphans()) << "round " << round;
    const std::string text = finished_text(project);
    ASSERT_TRUE(text.starts_with(kept)) << "round " << round << " lost a stored trial";
    kept = text;
    progress.insert(project.lines());
    if (std::filesystem::exists(project.winners())) project.lookup();
  }
  EXPECT_GE(progress.size(), 5U) << "the kills did not fall among the trials";

  const std::size_t stored_before = distinct(project.stored());
  const Summary summary = project.tune();
  EXPECT_EQ(summary.measured().size(), variants - stored_before);
  EXPECT_EQ(std::ranges::count(summary.trials, "ok", &Summary::Row::status), variants);
  EXPECT_EQ(project.stored().size(), variants);
  EXPECT_EQ(distinct(project.stored()), variants);
  EXPECT_EQ(project.lookup().work, summary.best);
}

TEST(Survival, CtrlCKeepsTheFinishedTrialsAndTheNextRunResumes) {
  const Project project("range(100000)");
  Child child(project.command(), project.folder);
  ASSERT_TRUE(eventually([&] { return project.lines() >= 3; }));
  kill(-child.pid(), SIGINT);  // a terminal signals the whole group
  EXPECT_EQ(child.wait().status, 130);
  EXPECT_TRUE(no_orphans());
  const std::vector<Trial> kept = project.stored();
  for (const Trial& trial : kept) EXPECT_EQ(trial.outcome.status, Status::ok);

  const Summary summary = project.tune({"--budget", std::to_string(distinct(kept) + 2)});
  EXPECT_EQ(summary.measured().size(), 2U);
  EXPECT_EQ(project.lookup().work, summary.best);
}

TEST(Survival, NeitherSignalLeavesAStuckCompilerBehind) {
  for (const int signal : {SIGINT, SIGKILL}) {
    Project project("[0]");
    const Path mark = project.scratch.path() / "stuck";
    project.wrap_compiler("case $unit in *copy.cu*) touch '" + mark.string() +
                          "'; sleep 60;; esac");
    Child child(project.command(), project.folder, project.environment);
    ASSERT_TRUE(eventually([&] { return std::filesystem::exists(mark); }));
    const auto start = steady_clock::now();
    kill(child.pid(), signal);
    EXPECT_EQ(child.wait().status, 128 + signal);
    EXPECT_LT(steady_clock::now() - start, std::chrono::seconds(30))
        << "it waited for the compiler";
    EXPECT_TRUE(no_orphans()) << "signal " << signal;
    EXPECT_EQ(project.lines(), 0U);
  }
}

TEST(Survival, AFaultATrapOrAnEndlessKernelCostsOneTrial) {
  const Project project("[0, -1, 1, -2, 2, -3, 3]");
  const Summary summary = project.tune({"--timeout", "2s"});
  for (const int work : {0, 1, 2, 3}) EXPECT_EQ(summary.trial(work).status, "ok");
  EXPECT_EQ(summary.trial(-1).status, "fault");
  EXPECT_TRUE(mentions(summary.trial(-2).message, {"__trap at copy.cu:"}));
  EXPECT_EQ(summary.trial(-3).status, "timeout");
  EXPECT_TRUE(no_orphans());
  EXPECT_TRUE(project.tune({"--timeout", "2s"}).measured().empty());
}

TEST(Survival, AKillInMidKernelLeavesNoWorkerBehind) {
  const Project project("[0, -3]");
  Child child(project.command({"--timeout", "600s"}), project.folder);
  ASSERT_TRUE(eventually([&] { return project.lines() == 1; }));
  std::this_thread::sleep_for(std::chrono::milliseconds(300));
  kill(child.pid(), SIGKILL);
  EXPECT_EQ(child.wait().status, 128 + SIGKILL);
  EXPECT_TRUE(no_orphans());
}

TEST(Survival, ACrashedOrStuckCompilerCostsOneTrial) {
  Project project("");
  project.write_space("range(5)", true);
  project.wrap_compiler(R"(case $unit in
    *"define WORK 1"*) ulimit -c 0; kill -SEGV $$;;
    *"define WORK 2"*) sleep 600;;
    *"define WORK 3"*) kill -KILL $PPID; exit;;
  esac)");
  const Summary summary = project.tune({"--compile-timeout", "10s"});
  EXPECT_EQ(summary.trial(0).status, "ok");
  EXPECT_EQ(summary.trial(1).status, "compile_error");
  EXPECT_TRUE(mentions(summary.trial(1).message, {"crashed"}));
  EXPECT_NE(summary.trial(2).status, "ok");
  EXPECT_TRUE(mentions(summary.trial(2).message, {"compil", "10 s"}));
  EXPECT_EQ(summary.trial(3).status, "compile_error");
  EXPECT_EQ(summary.trial(4).status, "ok");
  EXPECT_TRUE(no_orphans());
}

TEST(Survival, ARewriteThatCompilesForMinutesIsGivenUp) {
  Project project("[0]");
  project.wrap_compiler("case $unit in *'assume_aligned(varitune_pointer'*) sleep 600;; esac");
  const Summary summary =
      project.tune({"--automatic", "--budget", "2s", "--compile-timeout", "1h"});
  EXPECT_EQ(summary.trials.at(0).status, "ok");
  EXPECT_GT(std::ranges::count(summary.trials, "compile_error", &Summary::Row::status), 0);
  EXPECT_TRUE(no_orphans());
}

TEST(Survival, ACompilerKilledForWantOfMemoryGetsAnotherChance) {
  Project project("");
  project.write_space("range(2)", true);
  const Path mark = project.scratch.write("short-of-memory", "");
  project.wrap_compiler("case $unit in *'define WORK 1'*) [ -e '" + mark.string() +
                        "' ] && kill -KILL $$;; esac");
  EXPECT_EQ(project.tune().trial(1).status, "compile_error");
  std::filesystem::remove(mark);
  const Summary summary = project.tune();
  EXPECT_EQ(summary.measured(), std::vector{1});
  EXPECT_EQ(summary.trial(1).status, "ok");
}

TEST(Survival, SeveralProcessesShareOneCache) {
  const Project project("range(12)");
  std::vector<std::unique_ptr<Child>> children;
  for (const char* seed : {"1", "2", "3"}) {
    children.push_back(std::make_unique<Child>(
        project.command({"--strategy", "random", "--seed", seed}), project.folder));
  }
  for (const auto& child : children) EXPECT_EQ(parse_summary(child->wait()).trials.size(), 12U);
  EXPECT_EQ(project.stored().size(), project.lines()) << "some line is damaged";
  EXPECT_EQ(distinct(project.stored()), 12U);
  EXPECT_FALSE(project.lookup().stale);
  EXPECT_TRUE(project.tune().measured().empty());
}

}  // namespace
}  // namespace varitune::test
