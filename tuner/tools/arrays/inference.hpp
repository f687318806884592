#pragma once

#include "tools/arrays/call.hpp"

namespace varitune {

/// The problem values that a call states, and those that follow from its numbers, shapes and types.
/// It throws nothing for a call that contradicts itself: `check_call` names the argument.
Problem infer_problem(const Space& space, const CallForm& form, const Call& call);

/// An array's extents in `rank` dimensions, with its leading ones multiplied together. Nothing
/// where it has fewer.
std::optional<Shape> folded(const Shape& shape, std::size_t rank);

/// An array's extents, counted in scalars.
Shape scalar_shape(ElementType type, Shape shape);

}  // namespace varitune
