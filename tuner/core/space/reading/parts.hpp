// The readers of a space file's parts, in the order in which they are called. Each takes what it
// needs of the earlier parts from `space`.
#pragma once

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

}  // namespace varitune::reading
