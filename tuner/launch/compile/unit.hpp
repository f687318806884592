// A Program as text for NVRTC, which has no file system: it matches headers by their exact names.
#pragma once

#include "core/variant/program.hpp"
#include "launch/compile/stand_ins.hpp"
#include "launch/compile/toolkit.hpp"

namespace varitune {

/// The source is `preamble` and then `body`.
struct TranslationUnit {
  std::string file;  // the same for every program, as precompiled headers need
  /// The library headers that the program starts with. They come ahead of its macros, which so
  /// cannot break them, and are the same for every variant, so they can be precompiled.
  std::string preamble;
  bool preamble_is_slow = false;  // whether it has any of the toolkit's larger headers
  std::string body;
  Headers headers;
};

/// `extra_macros` come ahead of the program's own.
TranslationUnit assemble(const Program& program, std::span<const Program::Macro> extra_macros,
                         const Toolkit& toolkit);

}  // namespace varitune
