// The share of its own tuned speed that a workload reaches as shipped, at sizes that nobody tuned.
// usage: workloads_as_shipped WORKLOAD CACHE_DIR [SEED]
//
// It draws 30 sizes from the space's first range, evenly in their logarithms. Each gets a search of
// up to 3 s. The search's best and the lookup's choice are then timed again, since the least of
// many times is biased.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/lookup/choose.hpp"
#include "core/support/random.hpp"
#include "measure/workers/local_executor.hpp"
#include "tune/loop/problem_run.hpp"
#include "tune/session/session.hpp"

namespace varitune {
namespace {

constexpr int size_count = 30;
constexpr double search_seconds = 3;

Problem draw(const ProblemRange& range, Random& random) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(range.extents.size());
  for (const Extent& extent : range.extents) sizes.push_back(extent.at(random.unit()));
  return range.with(sizes);
}

double time_of(const ProblemResult& result, const Configuration& parameters) {
  const auto trial = std::ranges::find(result.trials, parameters, &TrialResult::parameters);
  if (trial == result.trials.end() || !trial->outcome.timing)
    throw Error(fmt::format("{} fails at {}", parameters.text(), result.problem.text()));
  return trial->outcome.timing->time_us;
}

void measure(const Catalog& shipped, std::uint64_t seed) {
  const TemporaryFolder scratch;
  const TuneOptions options = settled({.cache_dir = scratch.path(), .fresh = true});
  const auto executor =
      make_local_executor(shipped.bundle(), chosen_cards(options), worker_settings(options, {}));
  TuningState state(*executor, shipped.bundle(), options, nullptr);
  Random random(seed);
  double log_sum = 0, least = HUGE_VAL;
  for (int i = 0; i < size_count; ++i) {
    const Problem problem = draw(shipped.space().ranges.at(0), random);
    const Configuration choice =
        choose(shipped, {.device = executor->capability().device, .problem = problem}).parameters;
    const Configuration best =
        tune_problem(state, problem, {.budget = Budget{200, search_seconds}, .screen_only = true})
            .best.value()
            .parameters;
    const ProblemResult again = tune_problem(
        state, problem, {.budget = Budget{}, .candidates = {choice, best}, .screen_only = true});
    const double share = std::min(time_of(again, best) / time_of(again, choice), 1.0);
    fmt::print("{:<44}{:9.1f} µs{:7.1f}%  {}\n", problem.text(" "), time_of(again, choice),
               100 * share, choice.text(" "));
    log_sum += std::log(share);
    least = std::min(least, share);
  }
  fmt::print("{} on {}: {:.1f}% as a geometric mean, and at least {:.1f}%\n", shipped.space().name,
             executor->capability().device.name, 100 * std::exp(log_sum / size_count), 100 * least);
}

}  // namespace
}  // namespace varitune

int main(int count, char** words) {
  try {
    if (count < 3)
      throw varitune::InputError("usage: workloads_as_shipped WORKLOAD CACHE_DIR [SEED]");
    varitune::measure(varitune::Catalog::open(words[1], words[2]),
                      count > 3 ? std::stoull(words[3]) : 1);
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return 1;
  }
}
