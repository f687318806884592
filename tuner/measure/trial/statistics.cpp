#include "measure/trial/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace varitune {
namespace {

double quantile(const std::vector<double>& sorted, double share) {
  const double position = share * static_cast<double>(sorted.size() - 1);
  return std::lerp(sorted[static_cast<std::size_t>(position)],
                   sorted[static_cast<std::size_t>(std::ceil(position))],
                   position - std::floor(position));
}

}  // namespace

Timing summarise(std::vector<double> samples_us, int batch, bool cold) {
  std::sort(samples_us.begin(), samples_us.end());
  return {quantile(samples_us, 0.5), quantile(samples_us, 0.75) - quantile(samples_us, 0.25),
          static_cast<int>(samples_us.size()), batch, cold};
}

int batch_for(double time_us, Stage stage) {
  const double target_us = stage == Stage::final ? 1500 : 400;
  const double most = stage == Stage::final ? 200 : 100;
  return static_cast<int>(std::clamp(target_us / std::max(time_us, 1e-3), 1.0, most));
}

bool screened_enough(std::span<const double> samples_us, int batch, std::optional<double> best_us) {
  if (samples_us.empty()) return false;
  // Disturbances only ever add time, so the least sample decides whether it has lost.
  const double least = *std::min_element(samples_us.begin(), samples_us.end());
  const double spent_us = batch * std::accumulate(samples_us.begin(), samples_us.end(), 0.0);
  const double ratio = best_us ? least / *best_us : 1;
  if (ratio > 3 && spent_us > 5'000) return true;
  if (ratio > 1.25) return samples_us.size() >= 2;
  return samples_us.size() >= (spent_us > 50'000 ? 3 : 5);
}

int final_samples(double sample_us) {
  constexpr double allowance_us = 100'000;
  return static_cast<int>(std::clamp(allowance_us / std::max(sample_us, 1.0), 5.0, 15.0));
}

}  // namespace varitune
