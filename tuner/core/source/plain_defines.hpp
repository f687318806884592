// A source's own `#define TILE 16` gives way to a parameter or a define of that name.
#pragma once

#include "core/source/sources.hpp"
#include "core/space/space.hpp"

namespace varitune {

/// Blanks each such definition in `sources`. Lines stay where they are.
void blank_overridden_defines(Sources& sources, const Space& space);

/// Whether there is any.
bool overrides_defines(const Sources& sources, const Space& space);

}  // namespace varitune
