#include "tools/arrays/call.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/support/match.hpp"
#include "core/variant/instance.hpp"
#include "launch/runtime/signature.hpp"

namespace varitune {
namespace {

void add_slots(CallForm& form, const Space& space, std::size_t index) {
  const spec::Argument& argument = space.arguments[index];
  const auto add_named = [&](const std::string& name) {
    add_slots(form, space, space.find_argument(name).value());
  };
  if (form.find(index)) return;
  match(
      argument.kind,
      [&](const spec::Scalar&) {
        form.slots.push_back({argument.name, false, index});
      },
      [&](const spec::Struct& whole) {
        for (std::size_t field = 0; field < whole.fields.size(); ++field) {
          const spec::Operand& operand = whole.fields[field];
          if (operand.type.empty()) {
            add_named(operand.name);
          } else {
            form.slots.push_back({operand.name, false, index, field});
          }
        }
      },
      [&](const spec::Buffer& buffer) {
        if (buffer.role == Role::scratch) return;
        form.slots.push_back({argument.name,
                              true,
                              index,
                              {},
                              argument.is_output(),
                              false,
                              buffer.role == Role::inout});
      },
      [&](const spec::Texture& texture) { add_named(texture.buffer); },
      [&](const spec::TensorMap& map) { add_named(map.buffer); },
      [](const spec::PointerList&) {});  // its buffers are arguments of the launch
}

}  // namespace

void Array::set_strides(std::span<const std::int64_t> given) {
  bool is_contiguous = true;
  std::uint64_t step = 1;
  for (std::size_t i = shape.size(); i-- > 0; step *= shape[i]) {
    is_contiguous &= shape[i] == 1 || static_cast<std::uint64_t>(given[i]) == step;
  }
  if (!is_contiguous && step > 0) strides.assign(given.begin(), given.end());
}

std::int64_t Array::stride(std::size_t dimension) const {
  if (!strides.empty()) return strides[dimension];
  std::uint64_t step = 1;
  for (std::size_t i = dimension + 1; i < shape.size(); ++i) step *= shape[i];
  return static_cast<std::int64_t>(step);
}

std::uint64_t Array::bytes() const {
  std::uint64_t count = 1;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    count = strides.empty() ? count * shape[i] : count + (shape[i] - 1) * strides[i];
  }
  return count * type.size();
}

std::optional<std::size_t> CallForm::find(std::size_t argument,
                                          std::optional<std::size_t> field) const {
  const auto found = std::ranges::find_if(
      slots, [&](const Slot& slot) { return slot.argument == argument && slot.field == field; });
  return found == slots.end() ? std::nullopt : std::optional<std::size_t>(found - slots.begin());
}

void CallForm::refuse(std::size_t slot, const std::string& cause) const {
  throw InputError(fmt::format("{}: '{}' {}", title, slots[slot].name, cause));
}

std::vector<std::size_t> launch_arguments(const std::shared_ptr<const Bundle>& bundle) {
  const Instance instance(bundle, bundle->space.problems.front(), DeviceInfo{});
  return Signature(bundle->space, instance.variant(instance.baseline())).arguments();
}

CallForm form_of_launch(const Space& space, const std::vector<std::size_t>& arguments) {
  CallForm form{space.name};
  for (const std::size_t index : arguments) add_slots(form, space, index);
  for (Slot& slot : form.slots) {
    if (slot.is_array) continue;
    slot.gives_problem = std::ranges::any_of(
        number_expressions(space, slot),
        [&](const auto& each) { return !space.problem_values_read(each).empty(); });
  }
  return form;
}

const std::vector<Expression>& number_expressions(const Space& space, const Slot& slot) {
  const spec::Argument& argument = space.arguments[slot.argument];
  return slot.field ? argument.fields()[*slot.field].value : argument.as<spec::Scalar>()->value;
}

}  // namespace varitune
