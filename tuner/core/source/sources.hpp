// Reading the user's source text, without a C++ front end. `tokens` splits it, `declarations`
// outlines it, and `includes` follows it from file to file. `source_index` lists what it declares,
// from which `signature` reads a kernel's parameters and `kernel_code` what a kernel does. Other
// folders ask these and never search raw text, so that a comment cannot change a result.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace varitune {

/// Source text by path, relative to the space's folder: the user's files, not the toolkit's.
using Sources = std::map<std::string, std::string>;

/// Blanks functions that neither the rest of the sources nor the words of `outside` reach by name.
/// Lines and columns stay where they are, and what cannot be told from tokens is left.
///
/// Kernels go, as each would be compiled again for every variant of another. Where the sources
/// have a `main`, a `<<<...>>>` launch or a `__host__` function, free functions without
/// `__device__` go too, so that a whole program compiles as device code.
void prune(Sources& sources, std::string_view outside);

}  // namespace varitune
