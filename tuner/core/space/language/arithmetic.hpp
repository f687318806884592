// Python's operators on numbers. They throw InputError where Python raises, and where an integer
// outgrows 128 bits.
#pragma once

#include <compare>

#include "core/space/language/tree.hpp"

namespace varitune::language {

Integer integer_arithmetic(Op op, Integer a, Integer b);
Datum arithmetic(Op op, const Datum& a, const Datum& b);
Datum unary_arithmetic(Op op, const Datum& a);

/// Exact, also between an integer and a real number.
std::partial_ordering compare_numbers(const Datum& a, const Datum& b);

}  // namespace varitune::language
