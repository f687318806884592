#pragma once

#include <string>
#include <string_view>

#include "variant/program.hpp"

namespace varitune {

/// NVRTC's log as a user wants it: places as `file:line`, just the first errors of a failure, just
/// the user's own warnings of a success, and a hint where the cause is a usual one.
std::string tidy_log(std::string_view log, const Program& program, bool failed);

}  // namespace varitune
