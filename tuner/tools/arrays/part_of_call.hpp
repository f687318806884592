// A search on a large call would copy its arrays several times over. So it runs on the first rows
// of each, and the call itself then gets a live check.
#pragma once

#include "core/variant/instance.hpp"
#include "tools/arrays/drafted_space.hpp"

namespace varitune {

/// A smaller problem that should have the same winner, and whose every buffer is the start of the
/// whole problem's. Nothing where the whole is small, or cannot be cut so. `tables` are the sizes
/// that no argument gives.
std::optional<Problem> part_of(const Instance& whole, const DraftedSpace::Names& tables);

}  // namespace varitune
