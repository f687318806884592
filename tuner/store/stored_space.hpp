#pragma once

#include "space/space.hpp"

namespace varitune {

/// What a winners file keeps of a space: a space file that reads without any other file, and
/// says nothing of the machine that it was tuned on.
Json stored_space(const Space& space);

}  // namespace varitune
