#include <algorithm>
#include <cstring>

#include "core/variant/evaluate.hpp"

namespace varitune {
namespace {

constexpr std::string_view occupancy_name = "kernel.blocks_per_sm";

Dim3 evaluate_extents(std::span<const Expression> extents, const Scope& scope) {
  Dim3 result{1, 1, 1};
  for (std::size_t i = 0; i < extents.size(); ++i) result.at(i) = extents[i].evaluate_size(scope);
  return result;
}

std::function<Dim3(int)> make_grid(const std::vector<Expression>& extents, const Scope& scope) {
  const bool needs_occupancy = std::ranges::any_of(extents, [](const Expression& extent) {
    return std::ranges::count(extent.names(), occupancy_name) > 0;
  });
  if (!needs_occupancy) return [grid = evaluate_extents(extents, scope)](int) { return grid; };
  return [extents, scope](int blocks_per_sm) {
    Scope bound = scope;
    bound.values.set(std::string(occupancy_name), blocks_per_sm);
    return evaluate_extents(extents, bound);
  };
}

Argument seed_argument(std::uint64_t seed) {
  const ElementType type{NumberKind::unsigned_integer, sizeof seed, 1};
  Argument argument{.name = "seed", .kind = arg::Scalar{type, true}, .value = Bytes(sizeof seed)};
  std::memcpy(argument.value.data(), &seed, sizeof seed);
  return argument;
}

std::vector<std::size_t> pass_arguments(Variant& variant, const Space& space,
                                        const spec::Step& step, const Scope& scope,
                                        std::optional<std::uint64_t> seed) {
  std::vector<std::size_t> passed;
  if (!step.arguments) {
    for (std::size_t i = 0; i < space.arguments.size(); ++i) {
      if (space.arguments[i].is_passed_by_default()) passed.push_back(i);
    }
    return passed;
  }
  for (const spec::Operand& operand : *step.arguments) {
    const bool is_seed =
        seed && operand.type.empty() && operand.name == "seed" && !space.find_argument("seed");
    if (operand.type.empty() && !is_seed) {
      passed.push_back(argument_position(space, operand.name, operand.place));
      continue;
    }
    passed.push_back(variant.arguments.size());
    variant.arguments.push_back(is_seed ? seed_argument(*seed)
                                        : evaluate_operand(space, operand, scope));
  }
  return passed;
}

std::size_t add_entry(std::vector<std::string>& entries, const std::string& entry) {
  const std::size_t position = std::ranges::find(entries, entry) - entries.begin();
  if (position == entries.size()) entries.push_back(entry);
  return position;
}

}  // namespace

Variant outline_variant(const Space& space, const Scope& scope) {
  Variant variant;
  for (const spec::Argument& argument : space.arguments) {
    const bool present = (argument.has_role(Role::scratch) || argument.as<spec::TensorMap>()) &&
                         (!argument.when || argument.when->holds(scope));
    variant.arguments.push_back(evaluate_argument(space, variant.arguments.size(), scope, present));
  }
  for (const spec::Step& step : space.launch.steps) add_step(variant, space, step, scope, {});
  return variant;
}

void add_step(Variant& variant, const Space& space, const spec::Step& step, const Scope& scope,
              std::optional<std::uint64_t> seed) {
  if (step.when && !step.when->holds(scope)) return;
  Step made;
  if (!step.clear.empty()) {
    for (const std::string& name : step.clear) {
      const std::size_t position = argument_position(space, name, step.place);
      if (variant.arguments[position].present) made.clear.push_back(position);
    }
    if (made.clear.empty()) return;
    made.grid = [](int) { return Dim3{1, 1, 1}; };
  } else {
    made.entry = add_entry(variant.program.entries, substitute(step.entry, scope, step.place));
    made.arguments = pass_arguments(variant, space, step, scope, seed);
    made.block = evaluate_extents(step.block, scope);
    made.cluster = evaluate_extents(step.cluster, scope);
    made.shared_bytes = step.shared_bytes ? step.shared_bytes->evaluate_size(scope) : 0;
    made.cooperative = step.cooperative && step.cooperative->holds(scope);
    made.overlap = step.overlap && step.overlap->holds(scope);
    made.grid = make_grid(step.grid, scope);
  }
  variant.steps.push_back(std::move(made));
}

}  // namespace varitune
