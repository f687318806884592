// The rules of timing. They see only numbers, so they are tested without a device.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include <varitune/outcome.hpp>

namespace varitune {

/// The median and the interquartile range of some times.
Timing summarise(std::vector<double> samples_us, int batch, bool cold);

enum class Stage { screening, final };

/// How many launches of about `time_us` each to time together, so that the few microseconds that
/// starting and stopping the clock costs do not count.
int batch_for(double time_us, Stage stage);

/// Whether screening has seen enough of a variant. A clear loser to `best_us` gets the fewest
/// samples.
bool screened_enough(std::span<const double> samples_us, int batch, std::optional<double> best_us);

/// How many samples a finalist gets, given what one of them takes.
int final_samples(double sample_us);

}  // namespace varitune
