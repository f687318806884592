// What the readers of recorded results share.
#pragma once

#include "tune/search/recording.hpp"

namespace varitune::recorded {

/// The microseconds in a unit such as "ms" or "Microseconds".
std::optional<double> microseconds_in(std::string_view unit);

/// Adds a row, or returns false where its parameters are not those of the rows before it.
bool add_row(Recording& recording, const Configuration& configuration,
             std::optional<double> time_us);

}  // namespace varitune::recorded
