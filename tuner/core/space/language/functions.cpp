#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include <varitune/error.hpp>

#include "core/space/file_shapes.hpp"
#include "core/space/language/evaluator.hpp"
#include "core/support/text.hpp"

namespace varitune::language {
namespace {

using Arguments = std::span<const Datum>;

template <bool greatest>
Datum extreme(Arguments arguments, Evaluator& evaluator) {
  if (arguments.size() == 1) arguments = arguments[0].elements();
  if (arguments.empty()) throw InputError("an empty list has no min or max");
  evaluator.charge(arguments.size());
  Datum best = arguments[0];
  for (const Datum& each : arguments.subspan(1)) {
    const std::partial_ordering ordering = evaluator.order(each, best);
    if (greatest ? std::is_gt(ordering) : std::is_lt(ordering)) best = each;
  }
  return best;
}

Datum absolute(Arguments arguments, Evaluator&) {
  const Datum& x = arguments[0];
  return unary_arithmetic(std::signbit(x.number()) ? Op::negate : Op::positive, x);
}

template <typename T>
T read_number(const Datum& string, Evaluator& evaluator) {
  evaluator.charge(string.string->size());
  const std::string_view text = trim(*string.string);
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) {
    throw InputError(fmt::format("{} cannot be read as {}", string.text(),
                                 std::is_integral_v<T> ? "an integer" : "a number"));
  }
  return number;
}

Datum to_integer(Arguments arguments, Evaluator& evaluator) {
  const Datum& x = arguments[0];
  if (x.is_string()) return Datum(Integer{read_number<std::int64_t>(x, evaluator)});
  return Datum(x.is_whole() ? x.integer : Datum(std::trunc(x.number())).whole());
}

Datum to_real(Arguments arguments, Evaluator& evaluator) {
  const Datum& x = arguments[0];
  return Datum(x.is_string() ? read_number<double>(x, evaluator) : x.number());
}

Datum length(Arguments arguments, Evaluator&) {
  const Datum& x = arguments[0];
  return Datum(Integer{x.is_string() ? x.string->size() : x.elements().size()});
}

Integer divide_up(Integer a, Integer b) {
  return integer_arithmetic(Op::floor_divide, a, b) + (integer_arithmetic(Op::modulo, a, b) != 0);
}

Datum ceil_div(Arguments arguments, Evaluator&) {
  const Datum &a = arguments[0], &b = arguments[1];
  if (a.is_whole() && b.is_whole()) return Datum(divide_up(a.integer, b.integer));
  return Datum(Datum(std::ceil(arithmetic(Op::divide, a, b).real)).whole());
}

Datum round_up(Arguments arguments, Evaluator& evaluator) {
  return arithmetic(Op::multiply, ceil_div(arguments, evaluator), arguments[1]);
}

Datum range(Arguments arguments, Evaluator& evaluator) {
  const Integer start = arguments.size() > 1 ? arguments[0].whole() : 0;
  const Integer stop = arguments[arguments.size() > 1 ? 1 : 0].whole();
  const Integer step = arguments.size() > 2 ? arguments[2].whole() : 1;
  if (step == 0) throw InputError("a range's step cannot be zero");
  const Integer count = divide_up(integer_arithmetic(Op::subtract, stop, start), step);
  Datum::List& list = evaluator.new_list(std::max<Integer>(count, 0));
  for (Integer i = 0; i < count; ++i) list.emplace_back(start + i * step);
  return Datum(&list);
}

Datum to_list(Arguments arguments, Evaluator&) { return Datum(&arguments[0].elements()); }

Datum shape_of_file(Arguments arguments, Evaluator& evaluator) {
  constexpr std::uint64_t cost_of_opening = 2000;
  evaluator.charge(cost_of_opening);
  const Shape shape = answer_file_shape(evaluator.folder() / arguments[0].value().as_string());
  Datum::List& list = evaluator.new_list(shape.size());
  for (const std::uint64_t extent : shape) list.emplace_back(Integer{extent});
  return Datum(&list);
}

struct Function {
  std::string_view name;
  std::size_t fewest, most;
  Datum (*call)(Arguments, Evaluator&);
};

constexpr std::array<Function, 11> functions{{
    {"min", 1, SIZE_MAX, extreme<false>},
    {"max", 1, SIZE_MAX, extreme<true>},
    {"abs", 1, 1, absolute},
    {"int", 1, 1, to_integer},
    {"float", 1, 1, to_real},
    {"len", 1, 1, length},
    {"ceil_div", 2, 2, ceil_div},
    {"round_up", 2, 2, round_up},
    {"range", 1, 3, range},
    {"list", 1, 1, to_list},
    {"file_shape", 1, 1, shape_of_file},
}};

std::string describe_arity(const Function& function) {
  if (function.fewest == function.most) return plural(function.most, "argument");
  if (function.most == SIZE_MAX) return "at least " + plural(function.fewest, "argument");
  return fmt::format("{} to {} arguments", function.fewest, function.most);
}

}  // namespace

std::uint32_t find_function(std::string_view name, std::size_t argument_count) {
  std::vector<std::string> known;
  for (const Function& function : functions) {
    if (function.name != name) {
      known.emplace_back(function.name);
    } else if (argument_count < function.fewest || argument_count > function.most) {
      throw InputError(
          fmt::format("{} takes {}, not {}", name, describe_arity(function), argument_count));
    } else {
      return static_cast<std::uint32_t>(&function - functions.data());
    }
  }
  throw InputError(fmt::format("unknown function '{}'{}", abridge(name), suggestion(name, known)));
}

Datum call_function(std::uint32_t number, Arguments arguments, Evaluator& evaluator) {
  return functions[number].call(arguments, evaluator);
}

}  // namespace varitune::language
