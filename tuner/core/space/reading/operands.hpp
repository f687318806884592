// What goes inside an argument or a step's list: scalars, fields, and names of other arguments.
#pragma once

#include "core/data/element_type.hpp"
#include "core/space/reading/parts.hpp"

namespace varitune::reading {

/// The type, unless it depends on a `{X}`.
std::optional<ElementType> fixed_type(const Field& field);

/// Reads the keys `type` and `value`.
void read_scalar(const Field& field, const Names& names, std::string& type,
                 std::vector<Expression>& value);

/// The buffer that a string names. `need` starts the message where it is none: "a texture reads".
const spec::Argument& find_buffer(const Field& name, std::string_view need, const Space& space);

spec::PointerList read_pointer_list(const Field& list, const Space& space);

/// Gives an argument its fields. A pointer list among them becomes an argument of its own.
void read_struct(const Field& list, const Names& names, std::size_t argument, Space& space);

}  // namespace varitune::reading
