#pragma once

#include <functional>
#include "launch/compile/compiler.hpp"

namespace varitune {

/// A macro that a source leaves to its user.
struct Tunable {
  std::string name;
  std::string fallback;  // its value under `#ifndef`, if it has one
  bool is_type = false;
  bool is_switch = false;  // only conditions read it
};

using ReadsName = std::function<bool(std::string_view)>;

/// Compiles a program that has no space. `tunables` gets the macros that it defines under
/// `#ifndef`, that its conditions read and nothing defines, and with `ask_compiler` those that the
/// compiler misses, in the order in which they appear. Only names that the kernel `reads` count.
Compilation compile_with_tunables(Program program, Compiler& compiler, const ReadsName& reads,
                                  bool ask_compiler, std::vector<Tunable>& tunables);

}  // namespace varitune
