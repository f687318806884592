#include "measure/trial/loaded_variant.hpp"

#include <algorithm>
#include <cstring>
#include <set>

#include "core/support/match.hpp"
#include "core/support/text.hpp"
#include "launch/compile/parameter_types.hpp"

namespace varitune {

LoadedVariant::LoadedVariant(Buffers& buffers, Variant variant, const Binary& binary)
    : buffers_(buffers),
      variant_(std::move(variant)),
      module_(buffers.device().load(binary)),
      plan_(variant_, *module_, buffers.device().info()) {
  if (const auto mismatches = find_type_mismatches(variant_, binary); !mismatches.empty())
    throw InputError(join(mismatches, "\n"));
  for (std::size_t position = 0; position < variant_.arguments.size(); ++position) {
    const Argument& argument = variant_.arguments[position];
    if (!argument.present || !argument.has_role(Role::scratch) || !variant_.reaches(position))
      continue;
    scratch_[position] = buffers.device().allocate(argument.buffer().bytes());
  }
}

void LoadedVariant::set_scalars(const Space& space, const Values& values) {
  for (const auto& [position, value] : usual_values_) variant_.arguments[position].value = value;
  if (values.empty()) return;
  for (const FreeScalar& scalar : free_scalars(space, variant_)) {
    const Value* value = values.find(scalar.name);
    if (value == nullptr) continue;
    Bytes& bytes = variant_.arguments[scalar.argument].value;
    usual_values_.try_emplace(scalar.argument, bytes);
    scalar.type.encode(*value, &bytes[scalar.offset]);
  }
}

void LoadedVariant::replace_scratch(std::size_t position, std::unique_ptr<Memory> memory) {
  scratch_.at(position) = std::move(memory);
}

void LoadedVariant::set_symbols() {
  for (const auto [position, address, size] : plan_.symbols) {
    if (variant_.arguments[position].as<arg::Buffer>()) {
      buffers_.device().enqueue(CopyBytes{address, memory(position, 0).address, size});
    } else {
      buffers_.device().upload(address, pass(position, 0));
    }
  }
}

bool LoadedVariant::is_tied_to_buffers() const {
  return std::ranges::any_of(plan_.symbols, [&](const LaunchPlan::Symbol& symbol) {
    const Argument& argument = variant_.arguments[symbol.argument];
    return !argument.as<arg::Buffer>() && !argument.pointers.empty();
  });
}

std::vector<Command> LoadedVariant::commands(std::size_t copy) {
  const auto clear = [&](const LaunchPlan::Clear& step) -> Command {
    return SetBytes{memory(step.buffer, copy).address, memory(step.buffer, copy).size};
  };
  const auto call = [&](const LaunchPlan::Call& step) -> Command {
    Launch launch = step.launch;
    for (const std::size_t size : launch.function->parameter_sizes()) {
      const std::size_t position = step.arguments[launch.arguments.size()];
      launch.arguments.emplace_back(pass(position, copy)).resize(size);  // narrows `seed`
    }
    return launch;
  };
  std::vector<Command> commands;
  commands.reserve(plan_.steps.size());
  for (const auto& step : plan_.steps) commands.push_back(match(step, clear, call));
  return commands;
}

std::vector<Texture*> LoadedVariant::surfaces() {
  std::set<Texture*> found;
  const auto look_in = [&](std::size_t position) {
    for (const Argument::Pointer& pointer : variant_.arguments[position].pointers) {
      const Argument& target = variant_.arguments[pointer.argument];
      if (target.present && target.as<arg::Texture>() &&
          target.as<arg::Texture>()->style.is_surface())
        found.insert(&buffers_.texture(target, 0));
    }
  };
  for (const Step& step : variant_.steps) std::ranges::for_each(step.arguments, look_in);
  for (const LaunchPlan::Symbol& symbol : plan_.symbols) look_in(symbol.argument);
  return {found.begin(), found.end()};
}

const Memory& LoadedVariant::memory(std::size_t position, std::size_t copy) const {
  const auto own = scratch_.find(position);
  return own != scratch_.end() ? *own->second : buffers_.memory(position, copy);
}

std::uint64_t LoadedVariant::handle(std::size_t position, std::size_t copy) {
  const Argument& argument = variant_.arguments[position];
  if (!argument.present) return 0;
  const auto view = [&](const arg::Texture& texture) {
    const arg::Buffer& source = variant_.arguments[texture.source].buffer();
    if (source.role != Role::scratch) return buffers_.texture(argument, copy).handle();
    std::unique_ptr<Texture>& made = scratch_textures_[position];
    if (!made) {
      made = buffers_.device().make_texture(memory(texture.source, 0).address, source.type,
                                            source.shape, texture.style);
    }
    return made->handle();
  };
  return match(
      argument.kind, [](const arg::Scalar&) { return Address{}; },
      [](const arg::Struct&) { return Address{}; },
      [&](const arg::Buffer&) { return memory(position, copy).address; }, view,
      [](const arg::TensorMap&) { return Address{}; },
      [&](const arg::PointerList& list) { return pointer_list(list, copy); });
}

Address LoadedVariant::pointer_list(const arg::PointerList& list, std::size_t copy) {
  std::vector<Address> addresses;
  addresses.reserve(list.buffers.size());
  for (const std::size_t buffer : list.buffers) addresses.push_back(handle(buffer, copy));
  std::unique_ptr<Memory>& made = pointer_lists_[addresses];
  if (!made) {
    made = buffers_.device().allocate(addresses.size() * sizeof(Address));
    buffers_.device().upload(made->address, std::as_bytes(std::span(addresses)));
  }
  return made->address;
}

Bytes LoadedVariant::pass(std::size_t position, std::size_t copy) {
  const Argument& argument = variant_.arguments[position];
  Bytes value = argument.value;
  for (const Argument::Pointer& pointer : argument.pointers) {
    const std::uint64_t target = handle(pointer.argument, copy);
    std::memcpy(&value[pointer.offset], &target, sizeof target);
  }
  if (argument.present && argument.as<arg::TensorMap>())
    std::ranges::copy(buffers_.device().encode(TensorMapRequest::from(value.data())),
                      value.begin());
  return value;
}

}  // namespace varitune
