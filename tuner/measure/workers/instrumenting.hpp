// Compiling a kernel with additions that show what a plain run hides.
//
// Delays let it run on other schedules, on which a race strikes every time. They stand in its PTX
// at its start and after each barrier, and let the warps of a block go on one after another, first
// to last or last to first. Blocks start in turns in the same way. Guards make it fault where it
// leaves a shared or local array.
#pragma once

#include "launch/compile/compiler.hpp"

namespace varitune {

enum class Addition { none, delays, guards };

/// Puts the PTX of a fresh compile into the binary cache, so that a variant which becomes a
/// finalist only has to be assembled with the delays. That takes a small part of a whole compile's
/// time.
void keep_ptx(const Compiler& compiler, const Program& program, const Compilation& compiled);

/// `compiler` is a GPU's. The binary has the `schedule_symbol` of device.hpp. The image is empty
/// where the program compiles but its delayed form does not, and the warnings then say why.
Compilation compile_with_delays(Compiler& compiler, const Program& program);

/// `compiler` is a GPU's. There is no binary where nothing can be guarded.
Compilation compile_with_guards(Compiler& compiler, const Program& program, int arch);

/// Whether an entry of a binary with delays has `griddepcontrol.wait`, itself or in a function.
bool waits_for_launch_before(const Binary& scheduled, const std::string& entry);

}  // namespace varitune
