#pragma once

#include "tools/capture/recording.hpp"
#include "tools/draft/proposed_kernel.hpp"

namespace varitune::capture {

/// The recorded launch in terms of parameters, which it adds to `proposal`. At the baseline it is
/// exactly the recorded one. Elsewhere it is a guess, which the check will test.
ProposedLaunch propose_launch(const Recording& recording, ProposedKernel& kernel,
                              Proposal& proposal);

}  // namespace varitune::capture
