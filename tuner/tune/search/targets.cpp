#include "tune/search/targets.hpp"

#include <algorithm>

namespace varitune::search {

float merit_of(double time, double best) {
  const double speed = best / time;
  return static_cast<float>(speed * speed);
}

std::vector<float> targets_of(std::span<const double> times) {
  std::vector<double> sorted(times.begin(), times.end());
  std::sort(sorted.begin(), sorted.end());
  const auto ran = std::partition_point(sorted.begin(), sorted.end(), usable);
  std::vector<float> targets(times.size(), 0);
  if (ran == sorted.begin()) return targets;

  const float least = merit_of(*(ran - 1), sorted.front());
  const auto count = static_cast<float>(std::max<std::size_t>(times.size(), 2));
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (!usable(times[i])) continue;
    const float merit = least < 1 ? (merit_of(times[i], sorted.front()) - least) / (1 - least) : 1;
    const auto rank = std::upper_bound(sorted.begin(), ran, times[i]) - sorted.begin();
    targets[i] = (merit + 1 - std::log(static_cast<float>(rank)) / std::log(count)) / 2;
  }
  return targets;
}

}  // namespace varitune::search
