#pragma once

// From two profiles to the reasons for the gap between them. All of this sees only numbers.
//
// Launches of the same kernel are set side by side (work.hpp). costs.hpp estimates the time
// that each cause accounts for, or without counters proofs.hpp finds those that the code and the
// launch prove. causes.hpp puts a cause into words, with its evidence and its lines.

#include <varitune/explanation.hpp>
#include "core/space/device_info.hpp"

namespace varitune {

/// Says why the slower of two variants is slower. The lines that it names have no text yet.
Explanation explain(Profile a, Profile b, const DeviceInfo& device);

/// The sums over a variant's launches, with the blocks, registers and the like of the longest.
Measurements total_measurements(const Profile& profile);

/// A variant that is the slower one with one value of the faster one's, or else the other way
/// round.
struct Halfway {
  Configuration change;
  bool from_slower = true;
  double time_us = 0;
};
Explanation::Experiment describe_experiment(const Halfway& halfway, double slower_us,
                                            double faster_us);

}  // namespace varitune
