// Random expression trees are written out with only the parentheses that Python needs. Their values
// are worked out here, from the tree and by other means than the evaluator's.
#include <fmt/format.h>

#include <array>
#include <cmath>

#include "core/space/spaces.hpp"
#include "core/support/random.hpp"

namespace varitune::test {
namespace {

enum Precedence {
  choice,
  either,
  both,
  negation,
  relation,
  bit_or,
  bit_xor,
  bit_and,
  shift,
  sum,
  product,
  sign,
  power,
  atom
};

/// Thrown where a number outgrows what this file computes exactly.
struct TooLarge {};

/// Nothing where Python raises.
using Result = std::optional<Value>;

struct Sample {
  std::string text;
  int precedence;
  Result value;

  std::string inside(int least) const { return precedence < least ? "(" + text + ")" : text; }
};

Value number(double x, bool real) {
  if (std::abs(x) > 0x1p40 || (x != 0 && std::abs(x) < 0x1p-40)) throw TooLarge{};
  return real ? Value(x) : Value(static_cast<std::int64_t>(x));
}

Result bitwise(std::string_view op, const Value& a, const Value& b) {
  if (a.is_real() || b.is_real()) return {};
  const std::int64_t x = a.as_int(), y = b.as_int();
  if (op == "<<" || op == ">>") {
    if (y < 0) return {};
    if (y > 60) throw TooLarge{};
    return number(std::floor(std::ldexp(a.as_double(), op == "<<" ? y : -y)), false);
  }
  const std::int64_t bits = op == "&" ? x & y : op == "|" ? x | y : x ^ y;
  return a.is_bool() && b.is_bool() ? Value(bits != 0) : Value(bits);
}

Result apply(std::string_view op, const Value& a, const Value& b) {
  const double x = a.as_double(), y = b.as_double();
  const bool real = a.is_real() || b.is_real();
  if (op == "+" || op == "-") return number(op == "+" ? x + y : x - y, real);
  if (op == "*") return number(x * y, real);
  if (op == "**") {
    if ((x == 0 && y < 0) || (x < 0 && y != std::floor(y))) return {};
    return number(std::pow(x, y), real || y < 0);
  }
  if (op != "/" && op != "//" && op != "%") return bitwise(op, a, b);
  if (y == 0) return {};
  if (op == "/") return number(x / y, true);
  if (std::fmod(x * 64, 1) != 0 || std::fmod(y * 64, 1) != 0) throw TooLarge{};
  return number(op == "//" ? std::floor(x / y) : x - y * std::floor(x / y), real);
}

class Generator {
 public:
  explicit Generator(std::uint64_t seed) : random_(seed) {}

  const Scope scope{{{"a", 3}, {"b", -5}, {"c", 0}, {"d", 2.5}, {"device.arch", 90}}};

  Sample make(int depth) {
    if (depth-- == 0) return leaf();
    switch (random_.below(10)) {
      case 0: return unary(make(depth));
      case 1: return logical(depth);
      case 2: return chain(depth);
      case 3: return conditional(depth);
      case 4: return extreme(depth);
      case 5: return leaf();
      default: return binary(depth);
    }
  }

 private:
  Sample leaf() {
    const auto small = static_cast<int>(random_.below(9));
    if (random_.below(3) == 0) {
      const auto& [name, value] = *(scope.values.begin() + small % 5);
      return {name, atom, value};
    }
    if (random_.below(8) == 0) return {small % 2 ? "True" : "False", atom, small % 2 == 1};
    const Value value = random_.below(8) == 0 ? Value(small / 4.0) : Value(small);
    return {value.text(), atom, value};
  }

  Sample unary(const Sample& x) {
    const Result& v = x.value;
    switch (random_.below(3)) {
      case 0: return {"not " + x.inside(negation), negation, v ? Result(!v->as_bool()) : v};
      case 1: return {"-" + x.inside(sign), sign, v ? apply("-", 0, *v) : v};
      default:
        return {"~" + x.inside(sign), sign, v && !v->is_real() ? apply("-", -1, *v) : Result{}};
    }
  }

  Sample binary(int depth) {
    static constexpr std::array<std::pair<std::string_view, int>, 12> operators{{{"|", bit_or},
                                                                                 {"^", bit_xor},
                                                                                 {"&", bit_and},
                                                                                 {"<<", shift},
                                                                                 {">>", shift},
                                                                                 {"+", sum},
                                                                                 {"-", sum},
                                                                                 {"*", product},
                                                                                 {"/", product},
                                                                                 {"//", product},
                                                                                 {"%", product},
                                                                                 {"**", power}}};
    const auto [op, level] = operators[random_.below(operators.size())];
    const Sample x = make(depth), y = make(depth);
    const char* gap = random_.below(2) ? " " : "";
    return {fmt::format("{}{}{}{}{}", x.inside(level == power ? atom : level), gap, op, gap,
                        y.inside(level == power ? sign : level + 1)),
            level, x.value && y.value ? apply(op, *x.value, *y.value) : Result{}};
  }

  Sample logical(int depth) {
    const Sample x = make(depth), y = make(depth);
    const int level = random_.below(2) ? either : both;
    const bool decides = !x.value || x.value->as_bool() == (level == either);
    return {x.inside(level) + (level == either ? " or " : " and ") + y.inside(level), level,
            decides ? x.value : y.value};
  }

  Sample chain(int depth) {
    static constexpr std::array symbols{"==", "!=", "<", "<=", ">", ">="};
    Sample left = make(depth);
    Sample all{left.inside(bit_or), relation, left.value ? Result(true) : Result{}};
    for (auto links = 1 + random_.below(2); links > 0; --links) {
      const Sample right = make(depth);
      const std::size_t which = random_.below(symbols.size());
      all.text += fmt::format(" {} {}", symbols[which], right.inside(bit_or));
      if (all.value && all.value->as_bool() && !right.value) all.value.reset();
      if (all.value && all.value->as_bool()) {
        const double x = left.value->as_double(), y = right.value->as_double();
        all.value = std::array{x == y, x != y, (x < y), x <= y, (x > y), x >= y}[which];
      }
      left = right;
    }
    return all;
  }

  Sample conditional(int depth) {
    const Sample yes = make(depth), test = make(depth), no = make(depth);
    return {fmt::format("{} if {} else {}", yes.inside(either), test.inside(either), no.text),
            choice, test.value ? (test.value->as_bool() ? yes : no).value : Result{}};
  }

  Sample extreme(int depth) {
    const Sample x = make(depth), y = make(depth);
    return {fmt::format("max({}, {})", x.text, y.text), atom,
            x.value && y.value ? Result(std::max(*x.value, *y.value)) : Result{}};
  }

  Random random_;
};

TEST(ExpressionProperty, AgreesWithAnIndependentEvaluator) {
  int values = 0, errors = 0;
  for (std::uint64_t seed = 0; seed < 8000; ++seed) {
    Generator generator(seed);
    Sample sample;
    try {
      sample = generator.make(1 + static_cast<int>(seed % 4));
    } catch (const TooLarge&) {
      continue;
    }
    const Expression expression(sample.text, "");
    ++(sample.value ? values : errors);
    if (sample.value) {
      ASSERT_EQ(expression.evaluate(generator.scope).storage(), sample.value->storage())
          << "seed " << seed << ": " << sample.text;
    } else {
      ASSERT_THROW(expression.evaluate(generator.scope), InputError) << sample.text;
    }
  }
  EXPECT_GT(values, 5000);
  EXPECT_GT(errors, 500);
}

TEST(ExpressionProperty, WideIntegersKeepTheLawsOfDivision) {
  const std::string text =
      "a // b * b + a % b == a and (0 <= a % b < b or b < a % b <= 0) and a + b - b == a and "
      "ceil_div(a, b) == -(-a // b) and a << 9 >> 9 == a and (a ^ b) ^ b == a and a + 1 > a";
  const Expression laws(text, "");
  Random random(1);
  const auto wide = [&] {
    const std::uint64_t bits = random.next() >> random.below(64) | 1;
    return random.below(2) ? Value(bits) : Value(static_cast<std::int64_t>(~bits | 1));
  };
  for (int i = 0; i < 3000; ++i) {
    const Scope scope{{{"a", wide()}, {"b", wide()}}};
    ASSERT_TRUE(laws.holds(scope)) << scope.values;
    ASSERT_EQ(Expression(scope.values.at("a").text(), "").evaluate({}), scope.values.at("a"));
  }
}

}  // namespace
}  // namespace varitune::test
