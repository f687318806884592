// The check's test of itself: would an output that took no work pass it?
#pragma once

#include "measure/trial/testbed.hpp"

namespace varitune {

/// At most one for each output. An impostor counts only where it passes on every set of inputs.
std::vector<BlindSpot> find_blind_spots(Testbed& testbed);

/// Whether no such output passes on this set, which the runner's buffers hold.
bool has_teeth(Runner& runner, const InputSet& set, std::size_t position);

}  // namespace varitune
