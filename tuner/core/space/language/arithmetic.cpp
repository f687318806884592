#include "core/space/language/evaluator.hpp"

#include <algorithm>
#include <cmath>

#include <varitune/error.hpp>

namespace varitune::language {
namespace {

[[noreturn]] void too_large() { throw InputError("the result is too large"); }
[[noreturn]] void division_by_zero() { throw InputError("division by zero"); }

Integer multiply(Integer a, Integer b) {
  if (__builtin_mul_overflow(a, b, &a)) too_large();
  return a;
}

template <typename T>
struct Division {
  T quotient, remainder;
};

Division<Integer> floor_divide(Integer a, Integer b) {
  if (a >= 0 && b > 0 && (a | b) <= UINT32_MAX) {  // the usual case, and several times as fast
    const auto x = static_cast<std::uint32_t>(a), y = static_cast<std::uint32_t>(b);
    return {x / y, x % y};
  }
  if (b == 0) division_by_zero();
  if (b == -1) return {multiply(a, -1), 0};
  const Integer quotient = a / b, remainder = a % b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) return {quotient - 1, remainder + b};
  return {quotient, remainder};
}

/// The quotient comes from the exact remainder: floor(a / b) would make `1 // 0.1` ten, not nine.
Division<double> floor_divide(double a, double b) {
  if (b == 0) division_by_zero();
  const double remainder = std::fmod(a, b);
  const double quotient = std::round((a - remainder) / b);
  if (remainder != 0 && (remainder < 0) != (b < 0)) return {quotient - 1, remainder + b};
  return {quotient == 0 ? std::copysign(0.0, a / b) : quotient, std::copysign(remainder, b)};
}

Integer power(Integer base, Integer exponent) {
  Integer result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = multiply(result, base);
    if (exponent > 1) base = multiply(base, base);
  }
  return result;
}

double power(double base, double exponent) {
  if (base == 0 && exponent < 0) division_by_zero();
  const double result = std::pow(base, exponent);
  if (std::isfinite(base) && std::isfinite(exponent)) {
    if (std::isnan(result)) throw InputError("a negative number has no fractional power");
    if (std::isinf(result)) too_large();
  }
  return result;
}

Integer shift(Op op, Integer a, Integer count) {
  if (count < 0) throw InputError("a shift count cannot be negative");
  if (op == Op::shift_right) return a >> std::min<Integer>(count, 127);
  return a == 0 ? 0 : multiply(a, power(Integer{2}, count));
}

double real_arithmetic(Op op, double a, double b) {
  switch (op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide:
      if (b == 0) division_by_zero();
      return a / b;
    case Op::floor_divide: return floor_divide(a, b).quotient;
    case Op::modulo: return floor_divide(a, b).remainder;
    case Op::power: return power(a, b);
    default: throw InputError("bit operators need integers");
  }
}

/// Integers past 2^53 would be rounded before the division if they went through double.
double true_divide(Integer a, Integer b) {
  constexpr Integer exact = Integer{1} << 53;
  if (b == 0) division_by_zero();
  if (-exact <= std::min(a, b) && std::max(a, b) <= exact) {
    return static_cast<double>(a) / static_cast<double>(b);
  }
  return static_cast<double>(static_cast<long double>(a) / static_cast<long double>(b));
}

std::partial_ordering compare_mixed(Integer a, double b) {
  const std::partial_ordering rounded = static_cast<double>(a) <=> b;
  if (std::is_neq(rounded)) return rounded;
  return b >= 0x1p127 ? std::partial_ordering::less : a <=> static_cast<Integer>(b);
}

}  // namespace

Integer integer_arithmetic(Op op, Integer a, Integer b) {
  switch (op) {
    case Op::add:
      if (__builtin_add_overflow(a, b, &a)) too_large();
      return a;
    case Op::subtract:
      if (__builtin_sub_overflow(a, b, &a)) too_large();
      return a;
    case Op::multiply: return multiply(a, b);
    case Op::floor_divide: return floor_divide(a, b).quotient;
    case Op::modulo: return floor_divide(a, b).remainder;
    case Op::power: return power(a, b);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    default: return shift(op, a, b);
  }
}

Datum arithmetic(Op op, const Datum& a, const Datum& b) {
  if (!a.is_whole() || !b.is_whole() || (op == Op::power && b.integer < 0)) {
    const double left = a.number();
    return Datum(real_arithmetic(op, left, b.number()));
  }
  if (op == Op::divide) return Datum(true_divide(a.integer, b.integer));
  Datum result(integer_arithmetic(op, a.integer, b.integer));
  if (a.kind == Datum::Kind::boolean && b.kind == Datum::Kind::boolean &&
      (op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor)) {
    result.kind = Datum::Kind::boolean;
  }
  return result;
}

Datum unary_arithmetic(Op op, const Datum& a) {
  if (op == Op::invert) return arithmetic(Op::bit_xor, a, Datum(Integer{-1}));
  return arithmetic(Op::multiply, a, Datum(Integer{op == Op::negate ? -1 : 1}));
}

std::partial_ordering compare_numbers(const Datum& a, const Datum& b) {
  if (a.is_whole()) {
    return b.is_whole() ? a.integer <=> b.integer : compare_mixed(a.integer, b.real);
  }
  if (!b.is_whole()) return a.real <=> b.real;
  return 0 <=> compare_mixed(b.integer, a.real);  // NOLINT(modernize-use-nullptr)
}

}  // namespace varitune::language
