// The functions that expressions may call.
#pragma once

#include <span>
#include <string_view>

#include "space/language/datum.hpp"

namespace varitune::language {

class Evaluator;

/// A function's number. Throws InputError where none has that name and takes so many arguments.
std::uint32_t find_function(std::string_view name, std::size_t argument_count);

Datum call_function(std::uint32_t number, std::span<const Datum> arguments, Evaluator& evaluator);

}  // namespace varitune::language
