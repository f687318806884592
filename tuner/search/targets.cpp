#include "search/targets.hpp"

#include <algorithm>

namespace varitune::search {

float merit_of(double time, double best) {
  const double speed = best / time;
  return static_cast<float>(speed * speed);
}

std::vector<float> merits_of(std::span<const double> times) {
  double best = HUGE_VAL;
  double worst = 0;
  for (const double time : times) {
    if (!usable(time)) continue;
    best = std::min(best, time);
    worst = std::max(worst, time);
  }
  std::vector<float> merits;
  merits.reserve(times.size());
  for (const double time : times) {
    merits.push_back(usable(time)   ? merit_of(time, best)
                     : worst > best ? merit_of(worst, best)
                                    : 0);
  }
  return merits;
}

}  // namespace varitune::search
