// The flags that a source file is built with, from a `compile_commands.json`.
#pragma once

#include <string>
#include <vector>

#include "core/support/files.hpp"

namespace varitune {

/// Those that change the device's code, with paths from the working directory. It looks in `near`,
/// and then in the source's folder, those above it, and their `build`. Throws InputError.
std::vector<std::string> build_flags(const Path& source, const Path& near);

}  // namespace varitune
