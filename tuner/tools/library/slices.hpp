// The right values of large outputs, from a caller's reference function. On the whole, its copies
// and temporaries would take several times the arrays' memory. So it is first called on one slice
// of rows after another, which gives the same wherever rows do not depend on each other.
#pragma once

#include "measure/trial/piecewise_round.hpp"
#include "tools/library/excerpt.hpp"
#include "tools/library/host_data.hpp"

namespace varitune {

/// As PiecewiseRound::find_difference, wherever the finalists run.
using FindDifference = std::function<std::optional<std::string>(std::span<const RightPart>)>;

/// Holds the finalists to the function, piece by piece. Throws Error where one differs from it on
/// the whole, or it fails there. `meanwhile` is called now and then, and may throw.
void compare_with_function(Runner& runner, const HostData& data, const LentArrays& lent,
                           const FindDifference& find_difference,
                           const std::function<void()>& meanwhile);

}  // namespace varitune
