// Any text either evaluates or is an InputError, and its interval bounds hold its value.
#include <cstdlib>

#include <varitune/error.hpp>

#include "core/space/solving/bounds.hpp"

using namespace varitune;

namespace {

const Scope scope{{{"a", 7}, {"b", -2}, {"c", 0.5}, {"s", "shared"}, {"big", UINT64_MAX}}};

void check_bounds(const Expression& expression, const Value& value) {
  solving::BoundsEvaluator evaluator([&](std::uint32_t name) {
    const Value* given = scope.values.find(expression.names()[name]);
    if (!given) return solving::Bounds{};
    return solving::hull(solving::bounds_of(language::Datum::of(*given)), solving::Interval{1, 3});
  });
  const solving::Bounds bounds = evaluator.value(expression.tree().root);
  if (bounds && (value < bounds->low || bounds->high < value)) std::abort();
  if (evaluator.truth(expression.tree().root) == !value.as_bool()) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    const Expression expression(std::string(data, size), "fuzz");
    check_bounds(expression, expression.evaluate(scope));
  } catch (const InputError&) {
  }
  return 0;
}
