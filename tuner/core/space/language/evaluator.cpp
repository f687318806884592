#include "core/space/language/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include <varitune/error.hpp>

#include "core/space/limits.hpp"
#include "core/support/text.hpp"

namespace varitune::language {
namespace {

bool is_sequence(const Datum& datum) { return datum.is_string() || datum.is_list(); }
std::size_t length(const Datum& sequence) {
  return sequence.is_string() ? sequence.string->size() : sequence.list->size();
}

template <typename Ordering>
bool satisfies(Relation relation, Ordering ordering) {
  switch (relation) {
    case Relation::equal: return std::is_eq(ordering);
    case Relation::unequal: return std::is_neq(ordering);
    case Relation::less: return std::is_lt(ordering);
    case Relation::at_most: return std::is_lteq(ordering);
    case Relation::greater: return std::is_gt(ordering);
    default: return std::is_gteq(ordering);
  }
}

}  // namespace

std::string describe_names(const Expression::Tree& tree, Bindings bindings) {
  constexpr std::size_t most = 12;
  std::vector<std::string> shown;
  for (std::size_t i = 0; i < bindings.size() && shown.size() < most; ++i) {
    if (bindings[i]->kind == Datum::Kind::missing) continue;
    shown.push_back(fmt::format("{} = {}", tree.names[i], bindings[i]->text()));
  }
  return shown.empty() ? "" : fmt::format(" (with {})", join(shown, ", "));
}

Datum Evaluator::run(const Expression::Tree& tree, const Node& node, Bindings bindings) {
  if (stored_ > 0) {
    strings_.clear();
    lists_.clear();
    stored_ = 0;
  }
  if (tree.loops > loop_variables_.size()) loop_variables_.resize(tree.loops);
  bindings_ = bindings;
  step_limit_ = steps_ + limits::expression_steps;
  try {
    return evaluate(node);
  } catch (const InputError& error) {
    tree.fail(error.what() + describe_names(tree, bindings));
  }
}

void Evaluator::charge(std::uint64_t steps) {
  steps_ += steps;
  if (steps_ > step_limit_) {
    throw InputError(
        fmt::format("it takes more than {} steps", format_count(limits::expression_steps)));
  }
}

void Evaluator::reserve(Integer length) {
  if (length > limits::list_length) {
    throw InputError(fmt::format("a length of {} is past the limit of {}", length,
                                 format_count(limits::list_length)));
  }
  const auto size = static_cast<std::size_t>(length) + 1;
  stored_ += size;
  if (stored_ > limits::expression_storage) {
    throw InputError(fmt::format("its lists and strings are longer than {} in all",
                                 format_count(limits::expression_storage)));
  }
  charge(size);
}

Datum::List& Evaluator::new_list(Integer length) {
  reserve(length);
  lists_.emplace_front().reserve(static_cast<std::size_t>(length));
  return lists_.front();
}

std::string& Evaluator::new_string(Integer length) {
  reserve(length);
  return strings_.emplace_front();
}

/// As `evaluate`, but with no call for the leaves, which are half of all nodes.
inline Datum Evaluator::operand(const Node& node) {
  if (node.op == Op::constant) return node.constant;
  if (node.op == Op::name && bindings_[node.index]->kind != Datum::Kind::missing) {
    return *bindings_[node.index];
  }
  return evaluate(node);
}

Datum Evaluator::evaluate(const Node& node) {
  steps_ += 1 + node.operands.size() / 4;
  switch (node.op) {
    case Op::constant: return node.constant;
    case Op::name: {
      const Datum& bound = *bindings_[node.index];
      if (bound.kind == Datum::Kind::missing) throw InputError(*bound.string);
      return bound;
    }
    case Op::loop_variable: return loop_variables_[node.index];
    case Op::list: return list(node);
    case Op::comprehension: return comprehension(node);
    case Op::index: return index(node);
    case Op::call: return call(node);
    case Op::conditional: return operand(node.operands[operand(node.operands[0]).truth() ? 1 : 2]);
    case Op::logical_and:
    case Op::logical_or: return logical(node);
    case Op::logical_not: return Datum(!operand(node.operands[0]).truth());
    case Op::comparison: return Datum(comparison(node));
    case Op::negate:
    case Op::positive:
    case Op::invert: return unary_arithmetic(node.op, operand(node.operands[0]));
    default: return binary(node);
  }
}

Datum Evaluator::binary(const Node& node) {
  const std::array<Datum, 2> both{operand(node.operands[0]), operand(node.operands[1])};
  const auto& [a, b] = both;
  if (is_sequence(a) || is_sequence(b)) {
    if (node.op == Op::add && a.kind == b.kind) return join(both, 1);
    if (node.op == Op::multiply && b.is_whole()) return join({&a, 1}, b.integer);
    if (node.op == Op::multiply && a.is_whole()) return join({&b, 1}, a.integer);
  }
  return arithmetic(node.op, a, b);
}

/// Strings or lists one after another, all of it `times` over.
Datum Evaluator::join(std::span<const Datum> parts, Integer times) {
  Integer total = 0;
  for (const Datum& part : parts) total += length(part);
  total = integer_arithmetic(Op::multiply, total, std::max<Integer>(times, 0));
  const auto fill = [&](auto& result, auto content) {
    while (Integer{result.size()} < total) {
      for (const Datum& part : parts) {
        result.insert(result.end(), (part.*content)->begin(), (part.*content)->end());
      }
    }
    return Datum(&result);
  };
  return parts[0].is_list() ? fill(new_list(total), &Datum::list)
                            : fill(new_string(total), &Datum::string);
}

Datum Evaluator::logical(const Node& node) {
  Datum result;
  for (const Node& each : node.operands) {
    result = operand(each);
    if (result.truth() == (node.op == Op::logical_or)) break;
  }
  return result;
}

bool Evaluator::comparison(const Node& node) {
  Datum left = operand(node.operands[0]);
  for (std::size_t i = 0; i < node.relations.size(); ++i) {
    const Datum right = operand(node.operands[i + 1]);
    if (!related(node.relations[i], left, right)) return false;
    left = right;
  }
  return true;
}

bool Evaluator::related(Relation relation, const Datum& a, const Datum& b) {
  if (relation >= Relation::in) return contains(b, a) == (relation == Relation::in);
  if (a.is_whole() && b.is_whole()) return satisfies(relation, a.integer <=> b.integer);
  if (relation <= Relation::unequal) return equal(a, b) == (relation == Relation::equal);
  return satisfies(relation, order(a, b));
}

bool Evaluator::equal(const Datum& a, const Datum& b) {
  charge(1);
  if (a.is_number() && b.is_number()) return std::is_eq(compare_numbers(a, b));
  if (a.kind != b.kind || length(a) != length(b)) return false;
  if (a.is_string()) return std::is_eq(order(a, b));
  return std::equal(a.list->begin(), a.list->end(), b.list->begin(),
                    [&](const Datum& x, const Datum& y) { return equal(x, y); });
}

std::partial_ordering Evaluator::order(const Datum& a, const Datum& b) {
  if (a.is_number() && b.is_number()) return compare_numbers(a, b);
  if (a.kind != b.kind) {
    throw InputError(fmt::format("{} and {} cannot be ordered", a.text(), b.text()));
  }
  const std::size_t common = std::min(length(a), length(b));
  if (a.is_string()) {
    charge(common / 16);
    return *a.string <=> *b.string;
  }
  for (std::size_t i = 0; i < common; ++i) {
    if (!equal((*a.list)[i], (*b.list)[i])) return order((*a.list)[i], (*b.list)[i]);
  }
  return length(a) <=> length(b);
}

bool Evaluator::contains(const Datum& whole, const Datum& part) {
  if (whole.is_string() && part.is_string()) {
    charge(length(whole) * (1 + length(part) / 16));
    return whole.string->find(*part.string) != std::string::npos;
  }
  const Datum::List& elements = whole.elements();
  return std::any_of(elements.begin(), elements.end(),
                     [&](const Datum& element) { return equal(element, part); });
}

Datum Evaluator::list(const Node& node) {
  Datum::List& result = new_list(node.operands.size());
  for (const Node& each : node.operands) result.push_back(operand(each));
  return Datum(&result);
}

Datum Evaluator::call(const Node& node) {
  std::array<Datum, 3> few;  // saves the usual call an allocation
  if (node.operands.size() > few.size()) return call_function(node.index, *list(node).list, *this);
  for (std::size_t i = 0; i < node.operands.size(); ++i) few[i] = operand(node.operands[i]);
  return call_function(node.index, {few.data(), node.operands.size()}, *this);
}

Datum Evaluator::comprehension(const Node& node) {
  const Datum::List& source = operand(node.operands[0]).elements();
  Datum::List& result = new_list(source.size());
  for (const Datum& element : source) {
    charge(1);
    loop_variables_[node.index] = element;
    if (node.operands.size() == 3 && !operand(node.operands[2]).truth()) continue;
    result.push_back(operand(node.operands[1]));
  }
  return Datum(&result);
}

Datum Evaluator::index(const Node& node) {
  const Datum sequence = operand(node.operands[0]);
  const Integer written = operand(node.operands[1]).whole();
  const Integer size = sequence.is_string() ? sequence.string->size() : sequence.elements().size();
  if (written < -size || written >= size) {
    throw InputError(fmt::format("index {} is outside {}", written, sequence.text()));
  }
  const auto at = static_cast<std::size_t>(written < 0 ? written + size : written);
  if (sequence.is_list()) return (*sequence.list)[at];
  return Datum(&new_string(1).append(*sequence.string, at, 1));
}

}  // namespace varitune::language
