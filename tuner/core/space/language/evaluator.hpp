#pragma once

#include <compare>
#include <forward_list>
#include <span>
#include <string_view>

#include "core/space/language/datum.hpp"
#include "core/space/language/tree.hpp"

namespace varitune::language {

/// Where the value of each of a tree's names is to be found.
using Bindings = std::span<const Datum* const>;

/// " (with a = 1, b = 0)", for messages.
std::string describe_names(const Expression::Tree& tree, Bindings bindings);

/// Evaluates trees, and holds the strings and lists that they make. For one thread at a time.
class Evaluator {
 public:
  /// `folder` is what `file_shape` resolves paths against.
  explicit Evaluator(Path folder) : folder_(std::move(folder)) {}

  /// The value of `node`, a part of `tree`, good until the next call. An InputError gives the
  /// tree's place and text, and the values of its names.
  Datum run(const Expression::Tree& tree, const Node& node, Bindings bindings);

  /// The work of all calls so far. Unlike time, it is the same on every run.
  std::uint64_t steps() const { return steps_; }

  // For the built-in functions.
  const Path& folder() const { return folder_; }
  void charge(std::uint64_t steps);
  /// An empty list with room for `length` elements.
  Datum::List& new_list(Integer length);
  /// Throws where the two have no order.
  std::partial_ordering order(const Datum& a, const Datum& b);

 private:
  Datum evaluate(const Node& node);
  Datum operand(const Node& node);
  Datum binary(const Node& node);
  Datum logical(const Node& node);
  bool comparison(const Node& node);
  Datum list(const Node& node);
  Datum call(const Node& node);
  Datum comprehension(const Node& node);
  Datum index(const Node& node);

  bool related(Relation relation, const Datum& a, const Datum& b);
  bool equal(const Datum& a, const Datum& b);
  bool contains(const Datum& whole, const Datum& part);
  Datum join(std::span<const Datum> parts, Integer times);
  std::string& new_string(Integer length);
  void reserve(Integer length);

  Path folder_;
  Bindings bindings_;
  std::vector<Datum> loop_variables_;
  std::forward_list<std::string> strings_;
  std::forward_list<Datum::List> lists_;
  std::size_t stored_ = 0;
  std::uint64_t steps_ = 0;
  std::uint64_t step_limit_ = 0;
};

// The functions that expressions may call.

/// A function's number. Throws InputError where none has that name and takes so many arguments.
std::uint32_t find_function(std::string_view name, std::size_t argument_count);

Datum call_function(std::uint32_t number, std::span<const Datum> arguments, Evaluator& evaluator);

Integer integer_arithmetic(Op op, Integer a, Integer b);
Datum arithmetic(Op op, const Datum& a, const Datum& b);
Datum unary_arithmetic(Op op, const Datum& a);

/// Exact, also between an integer and a real number.
std::partial_ordering compare_numbers(const Datum& a, const Datum& b);

}  // namespace varitune::language
