#include "core/space/solving/bounds.hpp"

#include <algorithm>
#include <cmath>

namespace varitune::solving {
namespace {

using language::Node;
using language::Op;
using language::Relation;

/// Below 2^53 a double holds every integer, and rounding keeps the order of real numbers, so the
/// ends are safe as they are. Past it, an integer may have been rounded either way.
Bounds spanning(std::initializer_list<double> ends) {
  if (std::any_of(ends.begin(), ends.end(), [](double end) { return std::isnan(end); })) return {};
  const auto slack = [](double end) {
    return std::abs(end) < 0x1p53 ? 0 : std::abs(end) * 0x1p-50;
  };
  const double low = std::min(ends), high = std::max(ends);
  if (std::isinf(low) || std::isinf(high)) return {};
  return Interval{low - slack(low), high + slack(high)};
}

Bounds arithmetic(Op op, Interval a, Interval b) {
  switch (op) {
    case Op::add: return spanning({a.low + b.low, a.high + b.high});
    case Op::subtract: return spanning({a.low - b.high, a.high - b.low});
    case Op::multiply:
      return spanning({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
    default: break;
  }
  if (b.low <= 0) return {};
  const Bounds quotient =
      spanning({a.low / b.low, a.low / b.high, a.high / b.low, a.high / b.high});
  if (op == Op::divide || !quotient) return quotient;
  if (op == Op::floor_divide) return spanning({quotient->low - 1, quotient->high});
  return Interval{0, b.high};
}

std::optional<bool> decided(bool surely, bool surely_not) {
  return surely || surely_not ? std::optional(surely) : std::nullopt;
}

std::optional<bool> related(Relation relation, Interval a, Interval b) {
  const bool same = a.low == b.high && a.high == b.low;
  const bool apart = a.high < b.low || b.high < a.low;
  switch (relation) {
    case Relation::equal: return decided(same, apart);
    case Relation::unequal: return decided(apart, same);
    case Relation::less: return decided(a.high < b.low, a.low >= b.high);
    case Relation::at_most: return decided(a.high <= b.low, a.low > b.high);
    case Relation::greater: return related(Relation::less, b, a);
    case Relation::at_least: return related(Relation::at_most, b, a);
    default: return {};
  }
}

}  // namespace

Bounds bounds_of(const language::Datum& datum) {
  return datum.is_number() ? spanning({datum.number()}) : Bounds{};
}

Bounds hull(const Bounds& a, const Bounds& b) {
  if (!a || !b) return {};
  return Interval{std::min(a->low, b->low), std::max(a->high, b->high)};
}

Bounds BoundsEvaluator::value(const Node& node) {
  ++steps_;
  switch (node.op) {
    case Op::constant: return bounds_of(node.constant);
    case Op::name: return names_(node.index);
    case Op::negate: {
      const Bounds operand = value(node.operands[0]);
      return operand ? Bounds({-operand->high, -operand->low}) : Bounds{};
    }
    case Op::add:
    case Op::subtract:
    case Op::multiply:
    case Op::divide:
    case Op::floor_divide:
    case Op::modulo: {
      const Bounds a = value(node.operands[0]);
      const Bounds b = a ? value(node.operands[1]) : Bounds{};
      return b ? arithmetic(node.op, *a, *b) : Bounds{};
    }
    case Op::conditional:
      if (const auto known = truth(node.operands[0])) return value(node.operands[*known ? 1 : 2]);
      return hull(value(node.operands[1]), value(node.operands[2]));
    case Op::comparison:
    case Op::logical_not: {
      const std::optional<bool> known = truth(node);
      return Interval{known.value_or(false) ? 1.0 : 0.0, known.value_or(true) ? 1.0 : 0.0};
    }
    default: return {};
  }
}

std::optional<bool> BoundsEvaluator::truth(const Node& node) {
  if (node.op == Op::comparison) return comparison(node);
  if (node.op == Op::logical_and || node.op == Op::logical_or) return logical(node);
  if (node.op == Op::logical_not) {
    const std::optional<bool> known = truth(node.operands[0]);
    return known ? std::optional(!*known) : std::nullopt;
  }
  const Bounds bounds = value(node);
  return bounds ? related(Relation::unequal, *bounds, {0, 0}) : std::nullopt;
}

std::optional<bool> BoundsEvaluator::logical(const Node& node) {
  const bool decisive = node.op == Op::logical_or;
  std::optional<bool> result = !decisive;
  for (const Node& operand : node.operands) {
    const std::optional<bool> known = truth(operand);
    if (known == decisive) return decisive;
    if (!known) result.reset();
  }
  return result;
}

std::optional<bool> BoundsEvaluator::comparison(const Node& node) {
  std::optional<bool> result = true;
  Bounds left = value(node.operands[0]);
  for (std::size_t i = 0; i < node.relations.size(); ++i) {
    const Bounds right = value(node.operands[i + 1]);
    const auto known = left && right ? related(node.relations[i], *left, *right) : std::nullopt;
    if (known == false) return false;
    if (!known) result.reset();
    left = right;
  }
  return result;
}

}  // namespace varitune::solving
