// Times, turned into the numbers that the model learns.
#pragma once

#include <cmath>
#include <span>
#include <vector>

namespace varitune::search {

/// Whether a time can be compared with others by ratio.
inline bool usable(double time) { return time > 0 && std::isfinite(time); }

/// 1 for the best time, and towards 0 for slower ones. It spreads the good times out and squeezes
/// the bad together: whether a variant is 10 or 100 times too slow is not worth learning.
float merit_of(double time, double best);

/// The merit of each time. A failure is an infinite time, and counts as the worst that ran.
std::vector<float> merits_of(std::span<const double> times);

}  // namespace varitune::search
