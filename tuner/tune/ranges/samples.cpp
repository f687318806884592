#include "tune/ranges/samples.hpp"

#include <algorithm>
#include <cmath>

namespace varitune {

std::size_t RangeSamples::number_of(const Configuration& parameters) {
  const auto [entry, is_new] =
      configuration_numbers_.try_emplace(parameters.key(), configurations_.size());
  if (is_new) {
    configurations_.push_back(parameters);
    is_barred_.push_back(false);
  }
  return entry->second;
}

void RangeSamples::add(const Problem& problem, const Configuration& parameters,
                       std::optional<double> time_us) {
  const auto [entry, is_new] = size_numbers_.try_emplace(problem.key(), sizes_.size());
  if (is_new) sizes_.push_back({problem});
  sizes_[entry->second].times_us[number_of(parameters)] = time_us;
}

void RangeSamples::bar(const Configuration& parameters) {
  const std::size_t number = number_of(parameters);
  is_barred_[number] = true;
}

std::vector<Configuration> RangeSamples::barred() const {
  std::vector<Configuration> all;
  for (std::size_t i = 0; i < configurations_.size(); ++i) {
    if (is_barred_[i]) all.push_back(configurations_[i]);
  }
  return all;
}

std::vector<std::size_t> RangeSamples::timed_sizes() const {
  std::vector<std::size_t> all;
  for (std::size_t size = 0; size < sizes_.size(); ++size) {
    if (!shares(size).empty()) all.push_back(size);
  }
  return all;
}

std::map<std::size_t, double> RangeSamples::shares(std::size_t size) const {
  double best = HUGE_VAL;
  for (const auto& [configuration, time_us] : sizes_[size].times_us) {
    if (!is_barred_[configuration]) best = std::min(best, time_us.value_or(HUGE_VAL));
  }
  std::map<std::size_t, double> all;
  if (best <= 0 || best == HUGE_VAL) return all;
  for (const auto& [configuration, time_us] : sizes_[size].times_us) {
    if (!is_barred_[configuration])
      all.emplace_hint(all.end(), configuration, best / time_us.value_or(HUGE_VAL));
  }
  return all;
}

std::vector<std::size_t> pick_covering(const std::vector<std::map<std::size_t, double>>& shares,
                                       std::size_t most, double least_gain) {
  std::vector<std::size_t> picked;
  std::vector<double> reached(shares.size());
  while (picked.size() < most) {
    std::map<std::size_t, double> gains;
    for (std::size_t row = 0; row < shares.size(); ++row) {
      for (const auto& [column, share] : shares[row]) {
        if (share > reached[row]) gains[column] += share - reached[row];
      }
    }
    const auto best =
        std::ranges::max_element(gains, {}, [](const auto& each) { return each.second; });
    if (best == gains.end() || (!picked.empty() && best->second < least_gain * shares.size()))
      break;
    picked.push_back(best->first);
    for (std::size_t row = 0; row < shares.size(); ++row) {
      const auto own = shares[row].find(best->first);
      if (own != shares[row].end()) reached[row] = std::max(reached[row], own->second);
    }
  }
  return picked;
}

}  // namespace varitune
