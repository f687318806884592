// What a call is held to before anything is launched. Each InputError names the argument.
#pragma once

#include "core/variant/instance.hpp"
#include "tools/arrays/call.hpp"

namespace varitune {

/// The device that all its arrays are on. Refuses arrays without memory, and read-only outputs.
int check_memory(const CallForm& form, const Call& call);

/// Holds its types, shapes, strides and sizes to the problem's.
void check_call(const Instance& instance, const CallForm& form, const Call& call);

/// Whether two shapes differ at most in that one has multiplied some neighbouring extents together.
bool is_regrouping(const Shape& a, const Shape& b);

}  // namespace varitune
