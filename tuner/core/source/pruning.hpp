#pragma once

#include "core/source/sources.hpp"

#include <string_view>

namespace varitune {

/// Blanks functions that neither the rest of the sources nor the words of `outside` reach by name.
/// Lines and columns stay where they are, and what cannot be told from tokens is left.
///
/// Kernels go, as each would be compiled again for every variant of another. Where the sources
/// have a `main`, a `<<<...>>>` launch or a `__host__` function, free functions without
/// `__device__` go too, so that a whole program compiles as device code.
void prune(Sources& sources, std::string_view outside);

}  // namespace varitune
