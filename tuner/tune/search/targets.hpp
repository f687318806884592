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

/// From 1 for the fastest to 0 for the slowest: half merit and half the logarithm of the rank. The
/// ranks keep a lone outlier from flattening the rest, and the merits keep the size of a gain.
/// A failure is an infinite time, and counts as slower than all that ran.
std::vector<float> targets_of(std::span<const double> times);

}  // namespace varitune::search
