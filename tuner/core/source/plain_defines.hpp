// A source's own `#define TILE 16` gives way to a parameter or a define of that name.
#pragma once

#include "core/source/sources.hpp"
#include "core/space/space.hpp"

namespace varitune {

/// Blanks each such definition in `sources`. Lines stay where they are.
void blank_overridden_defines(Sources& sources, const Space& space);

/// Where each of them stands, by its name: "sizes.h:3".
std::map<std::string, std::string> overridden_defines(const Sources& sources, const Space& space);

}  // namespace varitune
