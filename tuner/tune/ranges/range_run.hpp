// Tuning a range of sizes. `range_run` has the loop measure some of them, and `learning` turns
// those samples into a rule: a few variants, and a tree that orders them for any size.
#pragma once

#include "tune/loop/problem_run.hpp"

namespace varitune {

/// Measures sizes of a range, and learns and stores its rule. The result is that of its middle.
ProblemResult tune_range(TuningState& state, const ProblemRange& range);

RuleSummary summarise_rule(const Rule& rule);

}  // namespace varitune
