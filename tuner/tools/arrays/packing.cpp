#include "tools/arrays/packing.hpp"

#include <fmt/format.h>

#include <cstring>

#include "core/variant/evaluate.hpp"

namespace varitune {
namespace {

void encode_number(const Given& given, ElementType type, std::byte* to) {
  const auto* lanes = std::get_if<std::vector<Value>>(&given);
  if (lanes != nullptr && lanes->size() != type.lanes) {
    throw InputError(fmt::format("{} values do not fit {}", lanes->size(), type.name()));
  }
  for (std::size_t lane = 0; lane < type.lanes; ++lane) {
    type.encode(lanes ? (*lanes)[lane] : std::get<Value>(given), to + lane * type.scalar_bytes);
  }
}

}  // namespace

Packing::Packing(const Instance& instance, const CallForm& form,
                 const std::vector<std::size_t>& arguments) {
  const Space& space = instance.space();
  const Scope scope = space.scope(instance.problem(), instance.device());
  const std::vector<Argument> shared = instance.shared_arguments();
  const auto add_pointer = [&](std::size_t offset, std::size_t target) {
    const auto* texture = shared[target].as<arg::Texture>();
    const std::size_t buffer = texture ? texture->source : target;
    const std::optional<std::size_t> slot = form.find(buffer);
    if (!slot || !shared[buffer].present) return;
    if (texture == nullptr) return pointers.push_back({offset, *slot});
    views.push_back({offset, *slot, target, shared[buffer].buffer(), texture->style});
  };
  for (const std::size_t index : arguments) {
    const spec::Argument& given = space.arguments[index];
    const bool is_handle = given.as<spec::Buffer>() || given.as<spec::Texture>();
    const Argument argument =
        is_handle ? shared[index] : evaluate_argument(space, index, scope, true);
    if (is_handle) {
      add_pointer(size, index);
    } else if (const auto* scalar = argument.as<arg::Scalar>()) {
      numbers.push_back({size, form.find(index).value(), scalar->type});
    } else {
      for (const auto [offset, target] : argument.pointers) add_pointer(size + offset, target);
      for (const auto& [position, offset, type] : argument.as<arg::Struct>()->scalars) {
        const spec::Operand& field = given.fields()[position];
        const auto slot = field.type.empty() ? form.find(space.find_argument(field.name).value())
                                             : form.find(index, position);
        numbers.push_back({size + offset, slot.value(), type});
      }
    }
    parts.push_back({index, size, argument.value.size()});
    size += argument.value.size();
  }
}

void Packing::fill(std::byte* bytes, const CallForm& form, const Call& call) const {
  std::memset(bytes, 0, size);
  for (const auto [offset, slot] : pointers) {
    if (const Array* array = call.array(slot)) {
      std::memcpy(bytes + offset, &array->address, sizeof(Address));
    }
  }
  for (const auto& [offset, slot, type] : numbers) {
    try {
      encode_number(call.given[slot], type, bytes + offset);
    } catch (const InputError& error) {
      form.refuse(slot, fmt::format("cannot be passed: {}", error.what()));
    }
  }
}

std::vector<KernelArgument> Packing::pack(Bytes& bytes, const CallForm& form,
                                          const Call& call) const {
  bytes.resize(size + 1);
  fill(bytes.data(), form, call);
  std::vector<KernelArgument> given;
  given.reserve(parts.size());
  for (const Part& part : parts) given.push_back({&bytes[part.offset], part.size});
  return given;
}

}  // namespace varitune
