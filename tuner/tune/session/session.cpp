#include "tune/session/session.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"
#include "launch/device/cuda/gpu.hpp"
#include "measure/workers/local_executor.hpp"
#include "tune/ranges/learning.hpp"
#include "tune/ranges/range_run.hpp"

namespace varitune {

TuneOptions settled(TuneOptions options) {
  const std::vector<std::string> strategies = strategy_names();
  if (!options.strategy.empty() &&
      std::find(strategies.begin(), strategies.end(), options.strategy) == strategies.end()) {
    throw InputError(fmt::format("there is no strategy '{}'{}. The strategies are {}",
                                 options.strategy, suggestion(options.strategy, strategies),
                                 join(strategies, ", ")));
  }
  if (options.trials == 0U || !(options.seconds.value_or(1) > 0)) {
    throw InputError("the budget must allow at least one trial");
  }
  if (!(options.timeout_s > 0 && options.compile_timeout_s > 0)) {
    throw InputError("a timeout must be longer than 0 s");
  }
  constexpr std::size_t most_jobs = 1024;
  if (options.jobs > most_jobs)
    throw InputError(fmt::format("there can be at most {} jobs", most_jobs));
  if (options.variants < 1 || options.variants > most_rule_variants) {
    throw InputError(fmt::format("a range can have from 1 to {} variants", most_rule_variants));
  }
  if (!options.progress) options.progress = [](const Progress&) { return true; };
  if (!options.notice) options.notice = [](const std::string&) {};
  if (!options.warning) options.warning = [](const std::string&) {};
  return options;
}

std::vector<Problem> chosen_problems(const Space& space, const TuneOptions& options) {
  if (options.problems.empty()) return space.problems;
  std::vector<Problem> problems;
  std::set<std::string> seen;
  for (const Problem& given : options.problems) {
    Problem problem = space.complete(given);
    if (seen.insert(problem.key()).second) problems.push_back(std::move(problem));
  }
  return problems;
}

std::vector<Card> chosen_cards(const TuneOptions& options) {
  if (!options.device.empty()) return select_cards(options.device);
  try {
    list_gpus();
    return select_cards("0");
  } catch (const UnusableDriver&) {
    return select_cards("0");  // which fails, with the cause and how to choose the CPU
  } catch (const NoDeviceError&) {
    options.notice("there is no GPU here, so the kernels run on the CPU (--device host)");
    return select_cards("host");
  }
}

WorkerSettings worker_settings(const TuneOptions& options, const Path& worker_hint) {
  return {find_worker(worker_hint), options.jobs > 0 ? options.jobs : usable_cores(),
          options.timeout_s, options.compile_timeout_s};
}

bool tune_on(Executor& executor, const std::shared_ptr<const Bundle>& bundle,
             const TuneOptions& options, std::vector<ProblemResult>& results, ProblemData* data) {
  const Space& space = bundle->space;
  const DeviceInfo& device = executor.capability().device;
  const std::vector<Problem> problems = chosen_problems(space, options);
  // What would stop the run later stops it now, before anything is measured or written.
  for (const Problem& problem : problems)
    make_domain(space, problem, device, options.only)->baseline();

  TuningState state(executor, bundle, options, data);
  state.problem_count = problems.size();
  const auto conclude = [&](ProblemResult tuned) {
    const ProblemResult& result = results.emplace_back(std::move(tuned));
    if (result.interrupted) return false;
    if (result.skipped)
      options.notice(fmt::format("skipped {}: {}", result.problem.text(" "), *result.skipped));
    return options.progress({Progress::Phase::done, state.problem_index, problems.size(), result,
                             result.trial_count(), 1});
  };
  std::multimap<std::string, const ProblemRange*> ranges;  // by their middles
  for (const ProblemRange& range : space.ranges) {
    if (options.problems.empty()) ranges.emplace(range.middle.key(), &range);
  }
  bool goes_on = true;
  for (; goes_on && state.problem_index < problems.size(); ++state.problem_index) {
    const Problem& problem = problems[state.problem_index];
    auto [range, end] = ranges.equal_range(problem.key());
    if (range == end) goes_on = conclude(tune_problem(state, problem));
    for (; goes_on && range != end; ++range) goes_on = conclude(tune_range(state, *range->second));
  }
  state.winners.flush();
  if (!goes_on) return false;
  for (const std::string& name : state.inert.names()) {
    options.warning(fmt::format("every value of {} gives the same code and launch. Does {} use it?",
                                name, space.launch.source));
  }
  return true;
}

std::vector<ProblemResult> tune_here(const std::shared_ptr<const Bundle>& bundle,
                                     const TuneOptions& options, const Path& worker_hint) {
  std::vector<ProblemResult> results;
  for (const std::vector<Card>& cards : group_by_model(chosen_cards(options))) {
    const auto executor = make_local_executor(bundle, cards, worker_settings(options, worker_hint));
    if (!tune_on(*executor, bundle, options, results)) break;
  }
  return results;
}

}  // namespace varitune
