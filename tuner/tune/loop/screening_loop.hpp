// The search of one problem: keeps the executor full from a strategy until the budget is spent.
#pragma once

#include <map>

#include "measure/workers/executor.hpp"
#include "tune/loop/problem_trials.hpp"
#include "tune/search/strategy.hpp"

namespace varitune {

struct Budget {
  std::optional<std::uint64_t> trials;
  std::optional<double> seconds;
  bool only_first = false;  // the strategy is not asked
};

/// The time that each trial is charged: that since the last, less any wait for another run's turn.
class TrialStopwatch {
 public:
  explicit TrialStopwatch(const Executor& executor) : executor_(&executor) {}
  double lap();

 private:
  const Executor* executor_;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  double waited_ = executor_->seconds_waited();
};

class ScreeningLoop {
 public:
  ScreeningLoop(Executor& executor, const Domain& domain, ProblemTrials& trials, Budget budget);

  /// Counts a stored trial towards the budget.
  void resume(Point point, const TrialGroup::Brief& trial);
  /// Whether anything is left to measure.
  bool has_work() const;
  /// `first` are tried before whatever the strategy asks for.
  void start(std::unique_ptr<Strategy> strategy, std::vector<Point> first);

  /// Waits a moment for a trial, and gives it where one ended. Call it while there is work.
  /// `hear` gets the executor's word of it.
  const ProblemTrials::Entry* step(const std::function<void(const Screened&)>& hear);

  std::optional<std::uint64_t> planned() const { return planned_; }
  double fraction() const;
  std::uint64_t trials_done() const { return done_; }
  double seconds_spent() const { return spent_s_; }
  std::optional<double> seconds_left() const;
  /// Whether it stopped because no variant compiles, all for one reason.
  bool gave_up() const { return gave_up_; }

 private:
  using Clock = std::chrono::steady_clock;

  bool may_submit() const;
  void fill();
  void submit(const Point& point);
  void count(const TrialGroup::Brief& trial);
  bool is_taken(const Point& point) const;
  void watch_compile_errors(const Outcome& outcome);

  Executor& executor_;
  const Domain& domain_;
  ProblemTrials& trials_;
  Budget budget_;
  std::optional<std::uint64_t> planned_;
  std::unique_ptr<Strategy> strategy_;
  std::vector<Point> first_;
  std::vector<std::pair<Point, std::optional<double>>> resumed_;
  std::map<std::uint64_t, Point> pending_;

  std::uint64_t done_ = 0, submitted_ = 0;
  double spent_s_ = 0;
  std::optional<double> best_us_;
  Clock::time_point started_;
  TrialStopwatch stopwatch_{executor_};
  bool exhausted_ = false;

  std::optional<std::string> common_error_;  // of every trial so far, while there is one
  std::uint64_t measured_ = 0;
  std::optional<std::uint64_t> verdict_id_;  // once the trials before this one have ended
  bool gave_up_ = false;
};

}  // namespace varitune
