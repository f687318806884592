// Several variants can share a translation unit if each means the same in a namespace of its own as
// it does alone. That is judged from the tokens, under any macros, and any doubt says no.
#pragma once

#include <optional>
#include <set>

#include "variant/program.hpp"

namespace varitune {

/// A program's one file, ready to go into a namespace.
struct Enclosure {
  std::string text;                   // with its includes and each `extern "C"` blanked out
  std::vector<std::string> includes;  // the headers that must come ahead of it
  /// The names that it may declare at its top level. A namespace would let them hide the toolkit's,
  /// which they overload or clash with when alone, so the toolkit must have none of them.
  std::set<std::string> declared;
  std::set<std::string> macros;  // that the text defines or undefines
};

/// Nothing where a namespace, or a neighbour in the unit, might change what the program does.
std::optional<Enclosure> enclose(const Program& program);

}  // namespace varitune
