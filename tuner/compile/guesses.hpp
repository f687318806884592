// What names suggest, for drafts.
#pragma once

#include <optional>
#include <string>

#include "compile/tunables.hpp"

namespace varitune::guess {

/// 0 or 1 where the name is that of a block's width or height.
std::optional<int> block_axis(const std::string& name);

/// Whether it is a size of the problem, which the tuner must not choose.
bool is_problem_size(const std::string& name);
bool is_width(const std::string& name);
bool is_height(const std::string& name);

bool is_output(const std::string& name);
bool is_reference(const std::string& name);

/// A parameter's values as JSON, with the source's own default first.
std::string values(const Tunable& tunable);

}  // namespace varitune::guess
