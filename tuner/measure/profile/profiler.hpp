#pragma once

// Profiles of variants, taken in a worker. A profile has numbers for each launch and each source
// line: what the cubin and the launch show (code_map.hpp), and what the GPU counts (counters.hpp).
// docs/explain.md lists their names.

#include <vector>

#include <varitune/explanation.hpp>
#include "measure/trial/rounds.hpp"

namespace varitune {

/// What is counted, beside what the code shows.
enum class Counting { nothing, launches, instructions };

/// The variant's binary was compiled with -lineinfo. Throws NoCounters where the GPU cannot count.
std::vector<Profile::Launch> profile_variant(Testbed& testbed, const CompiledVariant& variant,
                                             Counting counting);

/// The microseconds that a launch takes in a batch when it has nothing to do.
double time_empty_launch(BufferKernels& kernels);

}  // namespace varitune
