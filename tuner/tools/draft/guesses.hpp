// What names suggest, for drafts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/draft/source_file.hpp"

namespace varitune::guess {

/// 0 or 1 where the name is that of a block's width or height, by its spelling or else by its
/// place in `bound`, the factors of the kernel's `__launch_bounds__`.
std::optional<int> block_axis(const std::string& name, const std::vector<std::string>& bound);

/// Whether it is a size of the problem, which the tuner must not choose.
bool is_problem_size(const std::string& name);
/// Looser than that: whether a host variable of this name may well hold a size.
bool may_be_size(const std::string& name);
bool is_width(const std::string& name);
bool is_height(const std::string& name);

bool is_output(const std::string& name);
bool is_reference(const std::string& name);

/// Whether it names a way to divide the work, such as a tile's side, and not the work itself.
bool is_tile_size(const std::string& name);
/// Whether a function of this name, such as `iDivUp`, is `ceil_div`.
bool rounds_up_quotient(const std::string& function);

// These give a parameter's values, with the source's own first.
std::vector<Value> values(const Tunable& tunable, std::optional<int> axis);
/// For one that is a block's extent along an axis, of a block with so many `axes`.
std::vector<Value> block_values(const Value& given, int axis, std::size_t axes, bool is_square);

}  // namespace varitune::guess
