// A constraint may rule a winner out at other sizes. Its relatives then have to stand in, so they
// get the same check as the winner, by joining its final round.
#pragma once

#include <span>

#include "core/variant/instance.hpp"
#include "tune/loop/problem_trials.hpp"

namespace varitune {

/// For sizes around the tuned one that rule out the fastest of `ranked`: the fastest that is valid
/// there, and an untried variant that differs from the winner in one parameter, by as little as
/// possible. `domain` has the variants that may be chosen.
std::vector<Configuration> select_relatives(const Instance& instance, const Domain& domain,
                                            const ProblemTrials& trials,
                                            std::span<const ProblemTrials::Entry* const> ranked);

}  // namespace varitune
