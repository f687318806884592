// Holding large outputs against a caller's reference function. On the whole, its copies and
// temporaries would take several times the arrays' memory. So it is first called on one slice of
// rows after another, which gives the same wherever rows do not depend on each other.
#pragma once

#include "measure/trial/runner.hpp"
#include "tools/library/excerpt.hpp"
#include "tools/library/host_data.hpp"

namespace varitune {

/// Where the values lie that a part of an output held before the launch. 0 if it is only written.
Address original_of_part(const Buffers& buffers, std::size_t position, const View& part);

/// What a part of an output is held to, given its right values.
Expectation expect_of_part(Runner& runner, std::size_t position, const View& part, Address right);

/// Whether the outputs in the runner's buffers are the function's. Throws Error where it fails on
/// the whole. `meanwhile` is called now and then, and may throw.
bool matches_reference(Runner& runner, const HostData& data, const LentArrays& lent,
                       const std::function<void()>& meanwhile);

}  // namespace varitune
