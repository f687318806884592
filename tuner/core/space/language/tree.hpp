// An expression after parsing.
#pragma once

#include <deque>

#include "core/space/expression.hpp"
#include "core/space/language/datum.hpp"

namespace varitune {
namespace language {

// clang-format off
enum class Op : std::uint8_t {
  constant, name, loop_variable, list, comprehension, index, call,
  conditional, logical_and, logical_or, logical_not, comparison,
  negate, positive, invert,
  add, subtract, multiply, divide, floor_divide, modulo, power,
  bit_and, bit_or, bit_xor, shift_left, shift_right,
};
// clang-format on

enum class Relation : std::uint8_t { equal, unequal, less, at_most, greater, at_least, in, not_in };

struct Node {
  Op op = Op::constant;
  /// Which of the tree's names, which function, or which loop's variable.
  std::uint32_t index = 0;
  std::uint32_t depth = 1;
  Datum constant;
  /// A conditional's are the condition and the two results. A comprehension's are the list that
  /// it loops over, the element and the filter, if any.
  std::vector<Node> operands;
  std::vector<Relation> relations;  // between a comparison's operands
};

/// Fills in all that follows from `tree.text`. Throws InputError, without the place.
void parse(Expression::Tree& tree);

}  // namespace language

struct Expression::Tree {
  std::string text;
  std::string place;
  std::vector<std::string> names;
  language::Node root;
  std::uint32_t loops = 0;
  std::deque<std::string> strings;  // what constants point to

  /// Throws InputError with the place, the text and the cause.
  [[noreturn]] void fail(std::string_view cause) const;
};

}  // namespace varitune
