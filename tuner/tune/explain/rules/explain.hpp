#pragma once

// From profiles to the reasons for their times. All of this sees only numbers.
//
// Launches of the same kernel are set side by side (work.hpp). costs.cpp estimates the part of a
// gap that each cause accounts for, and alone.cpp the part of one variant's time. Without counters,
// proofs.cpp finds what the code and the launch prove. telling.hpp holds each cause to its evidence
// and puts it into words, and lines.cpp finds where it happens.

#include <functional>
#include <optional>

#include <varitune/explanation.hpp>
#include "core/space/automatic.hpp"
#include "core/space/device_info.hpp"

namespace varitune {

struct TimedRewrite {
  Configuration change;
  double gain;  // how many times as fast the variant is with it
};

/// Runs a variant with each of some rewrites of the kernel `step`, or of its only one. Leaves out
/// those that were declined or failed.
using RewriteTest = std::function<std::vector<TimedRewrite>(
    const Configuration& variant, const std::string& step, const std::vector<Rewrites>&)>;

/// Says why the slower of two variants is slower. The lines that it names have no text yet. `test`,
/// if there is one, tries the advice.
Explanation explain(Profile a, Profile b, const DeviceInfo& device, const RewriteTest& test = {});

/// The same for what holds one variant back.
Explanation explain_alone(Profile profile, const DeviceInfo& device, const RewriteTest& test = {});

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
