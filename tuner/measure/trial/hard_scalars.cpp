#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "measure/trial/case_plan.hpp"

#include "core/variant/rewritten.hpp"

namespace varitune {
namespace {

/// A scalar, or the lanes of a vector or an array, which are varied together.
struct ScalarGroup {
  std::string name;
  ElementType type;
  Values usual;
};

/// Whether it is the size of a buffer, which a space that has no problem value for it fixes.
bool is_buffer_size(const Value& value, const std::vector<Argument>& arguments) {
  return value.is_integer() && Value(4) < value &&
         std::ranges::any_of(arguments, [&](const Argument& each) {
           if (!each.present || !each.as<arg::Buffer>()) return false;
           const Shape& shape = each.buffer().shape;
           return element_count(shape) == value.as_uint() ||
                  std::ranges::count(shape, value.as_uint()) > 0;
         });
}

std::vector<ScalarGroup> group_scalars(const Instance& instance, const Variant& variant) {
  std::vector<ScalarGroup> groups;
  for (const FreeScalar& scalar : free_scalars(instance.space(), variant)) {
    const Value value = value_of(scalar, variant);
    if (is_buffer_size(value, variant.arguments)) continue;
    // PTX does not tell a size from any other integer, so there the space says which may change.
    if (variant.program.is_ptx() && !is_varying(instance.space(), scalar.name)) continue;
    const std::string name = scalar.name.substr(0, scalar.name.find('['));
    if (groups.empty() || groups.back().name != name) groups.push_back({name, scalar.type});
    groups.back().usual.set(scalar.name, value);
  }
  return groups;
}

/// The steps that an integer takes. Those away from zero come last, since they may stray.
enum class IntegerStep { down, to_zero, up, further };

std::optional<Value> other_integer(const Value& usual, IntegerStep step) {
  if (usual.is_bool())
    return step == IntegerStep::down ? std::optional<Value>(!usual.as_bool()) : std::nullopt;
  if (usual < Value(INT64_MIN / 4) || Value(INT64_MAX / 4) < usual)
    return step == IntegerStep::down
               ? std::optional(Value(usual < Value(0)
                                         ? usual.as_int() / 3
                                         : static_cast<std::int64_t>(usual.as_uint() / 3)))
               : std::nullopt;
  // An integer keeps its sign, because most are counts and offsets, whose sign kernels rely on.
  const std::int64_t value = usual.as_int(), sign = value < 0 ? -1 : 1, size = sign * value;
  switch (step) {
    case IntegerStep::down: return size > 0 ? std::optional<Value>(value - sign) : std::nullopt;
    case IntegerStep::to_zero:
      return size > 1 && size <= 4 ? std::optional<Value>(0) : std::nullopt;
    case IntegerStep::up: return value + sign;
    case IntegerStep::further: break;
  }
  return sign * std::max<std::int64_t>(2 * size + 1, 2);
}

class ScalarPlan {
 public:
  ScalarPlan(const std::vector<Change>& ordinary, Proctor& proctor)
      : ordinary_(ordinary), proctor_(proctor) {}

  std::set<std::string> run(const std::vector<ScalarGroup>& groups) {
    for (const ScalarGroup& group : groups) {
      if (group.type.is_floating() && group.usual.size() == 1)
        reals_.push_back(group.usual.begin()->second.as_double());
    }
    std::vector<std::string> names;
    for (const ScalarGroup& group : groups) {
      group.type.is_floating() ? try_reals(group) : try_integers(group);
      if (varied_.contains(group.usual.begin()->first)) names.push_back(group.name);
    }
    // One scalar may hide another, as a factor of zero does.
    if (names.size() > 1) require(together_, fmt::format("{}", fmt::join(names, "', '")));
    return varied_;
  }

 private:
  using Choice = std::function<std::optional<Value>(const Value& usual)>;

  void try_integers(const ScalarGroup& group) {
    for (const IntegerStep step :
         {IntegerStep::down, IntegerStep::to_zero, IntegerStep::up, IntegerStep::further}) {
      const Values values =
          choose(group, [&](const Value& usual) { return other_integer(usual, step); });
      if (values.empty() || require(values, group.name) != Soundness::strays) continue;
      // A size that leaves outputs unwritten when it shrinks would stray when it grows.
      if (step == IntegerStep::up || Value(4) < group.usual.begin()->second) return;
    }
  }

  void try_reals(const ScalarGroup& group) {
    // No two scalars get the same factor, so that one cannot pass for another.
    const auto scaled = [&](double factor) {
      return choose(group, [&, factor](const Value& usual) -> Value {
        const double value = usual.as_double();
        const bool is_number = value != 0 && std::isfinite(value);
        return (is_number ? value : 1) * factor * (1 - 0.01 * static_cast<double>(draws_++ % 16));
      });
    };
    const auto fixed = [&](double value) {
      return choose(group, [&](const Value&) { return Value(value); });
    };
    // Passing another scalar may turn a range inside out, and so may the other sign. No reference
    // shows that to be meaningless.
    for (const Values& values : {scaled(0.63), scaled(1.7), fixed(0), fixed(1)}) {
      if (values.empty()) continue;
      if (passes_another(group, values)) {
        proctor_.offer({ordinary_, values});
      } else {
        require(values, group.name);
      }
    }
    if (const Values values = scaled(-0.8); !values.empty()) proctor_.offer({ordinary_, values});
  }

  bool passes_another(const ScalarGroup& group, const Values& values) const {
    if (group.usual.size() > 1) return false;
    const double from = group.usual.begin()->second.as_double();
    const double to = values.begin()->second.as_double();
    return std::ranges::any_of(reals_,
                               [&](double other) { return (from - other) * (to - other) < 0; });
  }

  /// Those of the chosen values that are new and fit the type.
  static Values choose(const ScalarGroup& group, const Choice& other) {
    Values values;
    for (const auto& [name, usual] : group.usual) {
      const std::optional<Value> value = other(usual);
      try {
        std::array<std::byte, sizeof(std::uint64_t)> bytes{};
        if (value) group.type.encode(*value, bytes.data());
        if (value && group.type.decode(bytes.data()) != usual) values.set(name, *value);
      } catch (const InputError&) {  // it is past the end of the type
      }
    }
    return values;
  }

  Soundness require(const Values& values, const std::string& names) {
    const auto shown = [](const Value& value) {
      return value.is_real() ? fmt::format("{:.3g}", value.as_double()) : value.text();
    };
    const std::string where = values.size() == 1
                                  ? fmt::format("where '{}' is {}, ", values.begin()->first,
                                                shown(values.begin()->second))
                                  : fmt::format("with other values for '{}', ", names);
    const Soundness soundness = proctor_.require(
        {ordinary_, values}, where,
        "If that never happens, take the scalar's \"value\" from the problem, which fixes it");
    if (soundness != Soundness::sound || &values == &together_) return soundness;
    for (const auto& [name, value] : values) {
      varied_.insert(name);
      const Value* chosen = together_.find(name);
      if (chosen == nullptr || !chosen->as_bool()) together_.set(name, value);
    }
    return soundness;
  }

  const std::vector<Change>& ordinary_;
  Proctor& proctor_;
  std::vector<double> reals_;  // the usual value of each real that stands alone
  std::set<std::string> varied_;
  Values together_;  // another value for each, and if it can be, not zero
  std::size_t draws_ = 0;
};

}  // namespace

Value value_of(const FreeScalar& scalar, const Variant& variant) {
  return scalar.type.decode(&variant.arguments[scalar.argument].value[scalar.offset]);
}

std::set<std::string> try_other_scalars(const Instance& instance, const Variant& reference,
                                        const std::vector<Change>& ordinary, Proctor& proctor) {
  return ScalarPlan(ordinary, proctor).run(group_scalars(instance, reference));
}

}  // namespace varitune
