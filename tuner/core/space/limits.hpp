// What a space file may hold. docs/space-files.md lists these.
#pragma once

#include <cstddef>

namespace varitune::limits {

constexpr std::size_t file_bytes = std::size_t{16} << 20;
constexpr std::size_t file_values = 1'000'000;
/// Of JSON's lists and objects, and of an expression's brackets.
constexpr std::size_t nesting = 64;
constexpr std::size_t name_bytes = 200;
/// Of a value of a parameter or a problem.
constexpr std::size_t string_bytes = 4096;
constexpr std::size_t problems = 10'000;
constexpr std::size_t problem_values = 64;
/// Of one problem.
constexpr std::size_t ranged_values = 8;
constexpr std::size_t array_field_values = 65536;
constexpr std::size_t parameters = 256;
/// Of defines, constraints, arguments and steps, each.
constexpr std::size_t entries = 1'000;
/// Of the strings that all defines come to.
constexpr std::size_t define_bytes = std::size_t{4} << 20;
/// Of all parameters together.
constexpr std::size_t parameter_values = 2'000'000;

constexpr std::size_t expression_bytes = 100'000;
/// Operations of which each takes the result of the last, as in `a + b + c`.
constexpr std::size_t expression_depth = 300;
constexpr std::size_t list_length = std::size_t{1} << 20;
/// List elements and characters that one evaluation makes.
constexpr std::size_t expression_storage = 3 * list_length;
constexpr std::size_t expression_steps = 20'000'000;

}  // namespace varitune::limits
