#include "tune/loop/screening_loop.hpp"

#include <algorithm>

namespace varitune {
namespace {

using namespace std::chrono_literals;

// When the first few variants fail to compile alike, random ones from all over the space follow.
// If those fail so too, the fault is in the source and not in the parameters.
constexpr std::uint64_t suspicious = 4, probes = 12;

/// A source may refuse most of its configurations on purpose.
bool is_deliberate(const std::string& log) {
  return log.find("static assert") != std::string::npos || log.find("#error") != std::string::npos;
}

}  // namespace

double TrialStopwatch::lap() {
  const auto now = std::chrono::steady_clock::now();
  const double waited = executor_->seconds_waited();
  return std::max(0.0, std::chrono::duration<double>(now - std::exchange(last_, now)).count() -
                           (waited - std::exchange(waited_, waited)));
}

ScreeningLoop::ScreeningLoop(Executor& executor, const Domain& domain, ProblemTrials& trials,
                             Budget budget)
    : executor_(executor),
      domain_(domain),
      trials_(trials),
      budget_(budget),
      planned_(budget.trials) {
  if (const Domain::Size size = domain.size(); size.exact) {
    planned_ = std::min(static_cast<std::uint64_t>(size.count), budget.trials.value_or(UINT64_MAX));
  }
}

void ScreeningLoop::resume(Point point, const TrialGroup::Brief& trial) {
  resumed_.emplace_back(std::move(point),
                        trial.has_timing ? std::optional(trial.timing.time_us) : std::nullopt);
  count(trial);
  ++submitted_;
}

void ScreeningLoop::count(const TrialGroup::Brief& trial) {
  ++done_;
  spent_s_ += trial.seconds;
  if (trial.has_timing)
    best_us_ = std::min(best_us_.value_or(trial.timing.time_us), trial.timing.time_us);
}

bool ScreeningLoop::may_submit() const {
  return !exhausted_ && (!planned_ || submitted_ < *planned_);
}

bool ScreeningLoop::has_work() const {
  // The journal rounds each trial's seconds, so a budget that was spent may read back as not quite.
  const double allowance = strategy_ ? 1 : 0.99;
  if (gave_up_ || (budget_.seconds && spent_s_ >= allowance * *budget_.seconds)) return false;
  return !pending_.empty() || may_submit();
}

void ScreeningLoop::start(std::unique_ptr<Strategy> strategy, std::vector<Point> first) {
  strategy_ = std::move(strategy);
  for (const auto& [point, time_us] : resumed_) {
    strategy_->tell(point, time_us);
    std::erase(first, point);
  }
  first_ = std::move(first);
  for (const Point& point : first_) strategy_->claim(point);
  started_ = Clock::now();
  stopwatch_ = TrialStopwatch(executor_);
}

void ScreeningLoop::fill() {
  // A strategy that needs results is asked no earlier than it has to be.
  const std::size_t depth = executor_.capability().width * (strategy_->needs_results() ? 1 : 2);
  while (pending_.size() < depth && may_submit()) {
    if (!first_.empty()) {
      submit(first_.front());
      first_.erase(first_.begin());
    } else if (const std::optional<Point> point =
                   budget_.only_first ? std::nullopt : strategy_->ask()) {
      submit(*point);
    } else {
      exhausted_ = true;
    }
  }
}

void ScreeningLoop::submit(const Point& point) {
  pending_[submitted_] = point;
  executor_.submit(Screening{submitted_++, domain_.configuration(point), best_us_});
}

const ProblemTrials::Entry* ScreeningLoop::step(const std::function<void(const Screened&)>& hear) {
  fill();
  const std::optional<Event> event = pending_.empty() ? std::nullopt : executor_.wait(100ms);
  if (!event) return nullptr;
  const auto& screened = std::get<Screened>(*event);
  hear(screened);
  const Point point = pending_.extract(screened.id).mapped();
  const ProblemTrials::Entry& entry = trials_.record(domain_.configuration(point), screened.outcome,
                                                     stopwatch_.lap(), screened.code);
  count(entry.brief());
  strategy_->tell(point, entry.ok() ? std::optional(entry.time_us()) : std::nullopt);
  watch_compile_errors(screened.outcome);
  return &entry;
}

bool ScreeningLoop::is_taken(const Point& point) const {
  const ProblemTrials::Entry* entry = trials_.find(domain_.configuration(point));
  return (entry != nullptr && !entry->resumed) || std::ranges::count(first_, point) > 0 ||
         std::ranges::any_of(resumed_, [&](const auto& told) { return told.first == point; }) ||
         std::ranges::any_of(pending_, [&](const auto& asked) { return asked.second == point; });
}

void ScreeningLoop::watch_compile_errors(const Outcome& outcome) {
  if (measured_++ == 0 && !best_us_ && !is_deliberate(outcome.message))
    common_error_ = outcome.message;
  if (outcome.status != Status::compile_error || outcome.message != common_error_)
    common_error_.reset();
  if (!common_error_) return;

  if (measured_ == suspicious) {
    Random random(submitted_);
    for (std::uint64_t i = 0; i < probes; ++i) {
      const std::optional<Point> point = domain_.sample(random);
      if (!point || is_taken(*point)) continue;
      strategy_->claim(*point);
      first_.push_back(*point);
    }
    verdict_id_ = submitted_ + first_.size();
  }
  gave_up_ = verdict_id_ && submitted_ >= *verdict_id_ &&
             (pending_.empty() || pending_.begin()->first >= *verdict_id_);
}

double ScreeningLoop::fraction() const {
  const double of_trials =
      planned_ ? static_cast<double>(done_) / static_cast<double>(*planned_) : 0;
  return std::min(1.0, std::max(of_trials, budget_.seconds ? spent_s_ / *budget_.seconds : 0));
}

std::optional<double> ScreeningLoop::seconds_left() const {
  std::optional<double> left;
  if (planned_ && measured_ >= executor_.capability().width) {
    const double elapsed = std::chrono::duration<double>(Clock::now() - started_).count();
    left = elapsed / static_cast<double>(measured_) * static_cast<double>(*planned_ - done_);
  }
  if (budget_.seconds)
    left = std::clamp(*budget_.seconds - spent_s_, 0.0, left.value_or(*budget_.seconds));
  return left;
}

}  // namespace varitune
