// The readers of a space file's parts, in the order in which they are called. Each takes what it
// needs of the earlier parts from `space`.
#pragma once

#include "core/data/element_type.hpp"
#include "core/space/reading/keys.hpp"
#include "core/space/reading/names.hpp"
#include "core/space/space.hpp"

namespace varitune::reading {

/// Reads the problems and their ranges.
void read_problems(const Field& root, Space& space);

/// Reads the parameters and the defines, and gives all the names that expressions may use.
Names read_parameters(const Field& root, Space& space);
/// One value of a parameter. A string is an expression where the parameter's values are numbers.
Value read_parameter_value(const Field& field, const spec::Parameter& parameter,
                           const Space& space);

/// Reads the arguments, with the space's tolerance.
void read_arguments(const Field& root, const Names& names, Space& space);
/// The position of the argument that `name` refers to, for which `field` is blamed.
std::size_t find_argument(const Field& field, const std::string& name, const Space& space);
/// Names of arguments, and scalars. `seed` counts as an argument where `names` is a generator's.
std::vector<spec::Operand> read_operands(const Field& list, const Names& names, const Space& space,
                                         bool generator);
spec::Fill read_fill(const Field& field, const Names& names, const Space& space);

enum class Purpose { launch, reference, generator };
spec::Pipeline read_pipeline(const Field& field, Purpose purpose, const Names& names,
                             const Space& space);
spec::Reference read_reference(const Field& field, const Names& names, const Space& space);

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
