#include "tune/search/features.hpp"

#include <algorithm>
#include <cmath>

namespace varitune::search {

const Point& most_informative(const Features& features, std::span<const Point> choices,
                              std::span<const Point> started) {
  constexpr float trust_in_beliefs = 2.5F;
  const std::vector<Belief>& beliefs = features.beliefs();
  std::vector<float> others;
  for (const Point& point : started) features.append(point, others);

  const Point* best = &choices.front();
  float best_score = -HUGE_VALF;
  std::vector<float> own;
  for (const Point& choice : choices) {
    own.clear();
    features.append(choice, own);
    float likeness = 1e-9F;
    for (std::size_t row = 0; row < started.size(); ++row) {
      float distance = 0;
      for (std::size_t f = 0; f < own.size(); ++f) {
        if (beliefs[f].slope > 0) continue;  // or it would seek variety in what is believed bad
        distance +=
            beliefs[f].weight * std::min(std::abs(own[f] - others[row * own.size() + f]), 1.0F);
      }
      likeness += std::exp(-distance);
    }
    float score = -std::log(likeness);
    for (std::size_t f = 0; f < own.size(); ++f)
      score += trust_in_beliefs * beliefs[f].slope * own[f];
    if (score > best_score) std::tie(best, best_score) = std::pair(&choice, score);
  }
  return *best;
}

}  // namespace varitune::search
