#include "tune/ranges/contenders.hpp"

#include <algorithm>
#include <cmath>

namespace varitune {

void Contenders::note_search() {
  searched_.push_back(samples_.sizes().size() - 1);
  std::vector<std::map<std::size_t, double>> shares;
  shares.reserve(searched_.size());
  for (const std::size_t size : searched_) shares.push_back(samples_.shares(size));
  picked_.clear();
  // Twice over, so that the runners-up get their chance too.
  for (const std::size_t count : {variants_ + variants_ / 2, variants_}) {
    for (const std::size_t each : pick_covering(shares, count, 0)) {
      picked_.push_back(each);
      for (auto& row : shares) row.erase(each);
    }
  }
}

std::vector<Configuration> Contenders::at(const Problem& problem) {
  const std::size_t most = 8 + variants_ / 3;
  if (picked_.size() > most) fit_model_if_due();
  std::vector<std::pair<double, std::size_t>> ranked;
  for (const std::size_t each : picked_) {
    if (!model_ || !features_ || each >= known_configurations_) {
      ranked.emplace_back(HUGE_VAL, each);
    } else {
      ranked.emplace_back(features_->is_valid(problem, each) ? model_->share(problem, each) : 0,
                          each);
    }
  }
  std::ranges::stable_sort(ranked, std::greater<>(), [](const auto& each) { return each.first; });
  std::vector<Configuration> chosen;
  for (const auto& [share, each] : ranked) {
    if (chosen.size() < most || share == HUGE_VAL)
      chosen.push_back(samples_.configurations()[each]);
  }
  return chosen;
}

void Contenders::fit_model_if_due() {
  if (samples_.sizes().size() < sizes_for_next_fit_) return;
  sizes_for_next_fit_ = samples_.sizes().size() * 3 / 2;
  known_configurations_ = samples_.configurations().size();
  model_.reset();
  const std::vector<std::size_t> sizes = samples_.timed_sizes();
  if (sizes.empty()) return;
  model_.emplace(features_.emplace(space_, device_, range_, samples_.configurations()), samples_,
                 sizes);
}

}  // namespace varitune
