#include "tune/search/transfer.hpp"

#include <algorithm>
#include <cmath>

#include "tune/search/targets.hpp"

namespace varitune::search {
namespace {

constexpr std::size_t most_priors = 8;
constexpr std::size_t favourites_per_prior = 64;
constexpr std::size_t leaders_per_prior = 8;
constexpr std::size_t most_openings = 6;
/// What is left of a leader's merit after one parameter has changed.
constexpr float kept_per_change = 0.75F;

PointMap<float> merits_of(const Prior& prior, const Neighbourhood& neighbourhood) {
  PointMap<double> times;
  double best = HUGE_VAL;
  for (const Prior::Result& result : prior.results) {
    if (!usable(result.time_us)) continue;
    if (auto point = neighbourhood.project(result.configuration)) {
      double& time = times.try_emplace(std::move(*point), result.time_us).first->second;
      time = std::min(time, result.time_us);
      best = std::min(best, time);
    }
  }
  PointMap<float> merits(times.size());
  for (const auto& [point, time] : times) merits.emplace(point, merit_of(time, best));
  return merits;
}

std::vector<std::pair<float, Point>> best_of(const PointMap<float>& merits, std::size_t count) {
  std::vector<std::pair<float, Point>> ranked;
  ranked.reserve(merits.size());
  for (const auto& [point, merit] : merits) ranked.emplace_back(merit, point);
  const auto last = ranked.begin() + static_cast<std::ptrdiff_t>(std::min(count, ranked.size()));
  std::partial_sort(ranked.begin(), last, ranked.end(), std::greater{});
  return {ranked.begin(), last};
}

}  // namespace

Transfer::Transfer(const Neighbourhood& neighbourhood, const std::vector<Prior>& priors) {
  for (const Prior& prior : priors) {
    if (sources_.size() == most_priors) break;
    Source source{merits_of(prior, neighbourhood)};
    if (source.merits.empty()) continue;
    source.leaders = best_of(source.merits, favourites_per_prior);
    for (const auto& leader : source.leaders) favourites_.push_back(leader.second);
    source.leaders.resize(std::min(source.leaders.size(), leaders_per_prior));
    const double measured =
        static_cast<double>(source.merits.size()) / neighbourhood.domain().size().count;
    source.unmeasured = static_cast<float>(std::max(0.0, 1 - measured));
    sources_.push_back(std::move(source));
  }
}

float Transfer::merit(std::size_t prior, const Point& point) const {
  const Source& source = sources_[prior];
  if (const auto known = source.merits.find(point); known != source.merits.end()) {
    return known->second;
  }
  float guess = 0;
  for (const auto& [merit, leader] : source.leaders) {
    float left = merit;
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      if (point[axis] != leader[axis]) left *= kept_per_change;
    }
    guess = std::max(guess, left);
  }
  // What a nearly complete prior lacks has most likely failed there.
  return guess * source.unmeasured;
}

// A greedy portfolio: each opening adds the most to the best merit reached in each prior, so the
// first is the best compromise and later ones serve the priors that disagree with it.
std::vector<Point> Transfer::openings() const {
  std::vector<Point> chosen;
  std::vector<float> reached(size(), 0);
  while (chosen.size() < most_openings) {
    const Point* best = nullptr;
    float best_gain = 0;
    for (const Point& point : favourites_) {
      float gain = 0;
      for (std::size_t prior = 0; prior < size(); ++prior) {
        gain += std::max(0.0F, merit(prior, point) - reached[prior]);
      }
      if (gain > best_gain) std::tie(best, best_gain) = std::pair(&point, gain);
    }
    if (best == nullptr) break;
    for (std::size_t prior = 0; prior < size(); ++prior) {
      reached[prior] = std::max(reached[prior], merit(prior, *best));
    }
    chosen.push_back(*best);
  }
  std::reverse(chosen.begin(), chosen.end());
  return chosen;
}

}  // namespace varitune::search
