#pragma once

#include <string>
#include <string_view>

#include "core/variant/program.hpp"

namespace varitune {

/// The line of a log that holds its first error.
std::string first_error(std::string_view log);

/// NVRTC's or nvcc's log as a user wants it: places as `file:line`, just the first errors of a
/// failure, just the user's own warnings of a success, and a hint where the cause is a usual one.
std::string tidy_log(std::string_view log, const Program& program, bool failed);

/// A last line for a log, where an error in this line of this file is the work of one of the
/// program's macros. Otherwise empty.
std::string macro_hint(const std::string& file, std::string_view line, const Program& program);

}  // namespace varitune
