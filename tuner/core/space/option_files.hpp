#pragma once

#include <string>
#include <vector>

#include "core/support/files.hpp"

namespace varitune {

/// With the text of each `--options-file` in its place, as build systems write them. One that is
/// not in `folder` stays, so that a stored space still opens, and the compiler then names it.
std::vector<std::string> with_option_files(std::vector<std::string> options, const Path& folder);

}  // namespace varitune
