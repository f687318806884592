#include "tools/arrays/checks.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/arrays/inference.hpp"

namespace varitune {
namespace {

std::string place_of(int device) {
  return device == on_host ? "the CPU" : fmt::format("GPU {}", device);
}

/// The count of elements before each boundary between extents.
Shape boundaries(const Shape& shape) {
  Shape counts{1};
  for (const std::uint64_t extent : shape) {
    if (extent != 1) counts.push_back(counts.back() * extent);
  }
  return counts;
}

}  // namespace

bool is_regrouping(const Shape& a, const Shape& b) {
  if (element_count(a) != element_count(b)) return false;
  const Shape x = boundaries(a), y = boundaries(b);
  return element_count(a) == 0 || std::ranges::includes(x, y) || std::ranges::includes(y, x);
}

int check_memory(const CallForm& form, const Call& call) {
  std::optional<std::size_t> first;
  for (std::size_t slot = 0; slot < form.slots.size(); ++slot) {
    const Array* array = call.array(slot);
    if (array == nullptr) continue;
    if (!first) first = slot;
    if (const int device = call.array(*first)->device; array->device != device) {
      form.refuse(slot,
                  fmt::format("is on {}, and '{}' is on {}. They have to be on one device",
                              place_of(array->device), form.slots[*first].name, place_of(device)));
    }
    if (array->address == 0 && element_count(array->shape) > 0) {
      form.refuse(slot, "has a shape, but no memory behind it");
    }
    if (array->read_only && form.slots[slot].is_written) {
      form.refuse(slot, "is read-only, and the kernel writes it");
    }
    if (array->address % array->type.scalar_bytes != 0) {
      form.refuse(slot, "is not aligned to its elements");
    }
  }
  if (!first) throw InputError(form.title + ": the call has no array, which would give its device");
  return call.array(*first)->device;
}

void check_call(const Instance& instance, const CallForm& form, const Call& call) {
  const Space& space = instance.space();
  const std::vector<Argument> arguments = instance.shared_arguments();
  const Scope scope = space.scope(instance.problem(), instance.device());
  const auto where = [&] {
    return instance.problem().empty() ? "" : " for " + instance.problem().text(", ");
  };
  for (std::size_t slot = 0; slot < form.slots.size(); ++slot) {
    const Argument& argument = arguments[form.slots[slot].argument];
    const std::optional<Expression>& when = space.arguments[form.slots[slot].argument].when;
    if (call.array(slot) && !argument.present && when && when->names().empty())
      form.refuse(slot, "has to be None, since this space passes null there");
    if (const Array* array = call.array(slot); array && argument.present) {
      const arg::Buffer& buffer = argument.buffer();
      if (!array->strides.empty()) {
        form.refuse(slot, "is not contiguous: the kernel knows nothing of its strides");
      }
      if (array->type.scalar() != buffer.type.scalar()) {
        form.refuse(slot, fmt::format("has the dtype {}, and the kernel takes {}",
                                      array->type.name(), buffer.type.scalar().name()));
      }
      const Shape needed = scalar_shape(buffer.type, buffer.shape);
      if (!is_regrouping(scalar_shape(array->type, array->shape), needed)) {
        form.refuse(slot, fmt::format("has the shape {}, and its size has to be {}{}",
                                      to_string(array->shape), to_string(needed), where()));
      }
    }
    const Value* number = call.number(slot);
    if (number == nullptr || !form.slots[slot].gives_problem) continue;
    const Expression& stated = number_expressions(space, form.slots[slot]).front();
    if (space.problem_values_read(stated).empty()) continue;  // it is data, as a seed is
    const std::vector<Value> needed = stated.evaluate_list(scope);
    if (needed.size() == 1 && !needed[0].is_real() && needed[0] != *number) {
      form.refuse(slot, fmt::format("is {}, and has to be {}{}", number->text(), needed[0].text(),
                                    where()));
    }
  }
}

}  // namespace varitune
