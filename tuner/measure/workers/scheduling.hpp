// Compiling a kernel so that it can run on other schedules, on which a race strikes every time.
//
// A GPU has no setting for that. So delays are put into the kernel's PTX, at its start and after
// each barrier, and they let the warps of a block go on one after another, first to last or last
// to first. Blocks start in turns in the same way.
#pragma once

#include "core/space/device_info.hpp"
#include "launch/compile/compiler.hpp"

namespace varitune {

/// Its binaries have the `schedule_symbol` of device.hpp. The image is empty where the program
/// compiles but its delayed form does not, and the warnings then say why.
std::unique_ptr<Compiler> make_scheduling_compiler(const DeviceInfo& device, bool with_nvcc);

/// Whether an entry of such a binary has `griddepcontrol.wait`, itself or in a function.
bool waits_for_launch_before(const Binary& scheduled, const std::string& entry);

}  // namespace varitune
