#include "tune/loop/problem_run.hpp"

#include <algorithm>

#include <varitune/error.hpp>

#include "core/space/automatic.hpp"
#include "core/store/cache.hpp"
#include "core/store/similarity.hpp"

namespace varitune {
namespace {

std::deque<TrialLog> read_other_devices(const Instance& instance, const TuneOptions& options) {
  std::deque<TrialLog> logs;
  for (const CacheEntry& entry :
       list_caches(readable_caches(options.cache_dir, instance.space().folder))) {
    if (entry.name != instance.space().name || entry.device == instance.device().slug() ||
        entry.device == "host" || instance.device().is_host()) {
      continue;
    }
    try {
      logs.emplace_back(entry.journal, Warn());
    } catch (const Error&) {  // another device's file is only a hint, and its own runs report it
    }
  }
  return logs;
}

Prior as_prior(const TrialGroup& group) {
  constexpr TrialGroup::Index most_results = 100'000;
  Prior prior;
  for (TrialGroup::Index i = 0; i < std::min(group.size(), most_results); ++i) {
    if (!group.brief(i).has_timing) continue;
    if (Configuration parameters = group.parameters(i); !is_rewritten(parameters))
      prior.results.push_back({std::move(parameters), group.brief(i).timing.time_us});
  }
  return prior;
}

}  // namespace

std::vector<Prior> gather_priors(TuningState& state, const Instance& instance,
                                 const TrialGroup& own) {
  constexpr std::size_t most = 4;
  constexpr double other_device = 0.5;
  constexpr double other_kind = 100;  // such as another element type: far, but better than nothing

  std::vector<std::pair<double, const TrialGroup*>> ranked;
  const auto add = [&](const TrialLog& log, double penalty) {
    for (const TrialGroup& group : log.groups()) {
      if (&group == &own) continue;
      ranked.emplace_back(
          penalty + problem_distance(instance.problem(), group.problem()).value_or(other_kind),
          &group);
    }
  };
  add(state.log, 0);
  if (!state.other_devices) state.other_devices = read_other_devices(instance, state.options);
  for (const TrialLog& log : *state.other_devices) add(log, other_device);
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.first; });

  std::vector<Prior> priors;
  for (auto each = ranked.begin(); each != ranked.end() && priors.size() < most; ++each) {
    if (Prior prior = as_prior(*each->second); !prior.results.empty())
      priors.push_back(std::move(prior));
  }
  return priors;
}

}  // namespace varitune
