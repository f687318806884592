#include "core/variant/variant.hpp"

#include <algorithm>

#include "core/support/hash.hpp"

namespace varitune {

std::vector<std::size_t> Argument::sources() const {
  if (const auto* texture = as<arg::Texture>()) return {texture->source};
  if (const auto* map = as<arg::TensorMap>()) return {map->source};
  return as<arg::PointerList>() ? as<arg::PointerList>()->buffers : std::vector<std::size_t>{};
}

bool Variant::reaches(std::size_t argument) const {
  const auto stands_for_it = [&](std::size_t index) {
    return arguments[index].present &&
           (index == argument || std::ranges::count(arguments[index].sources(), argument) > 0);
  };
  const auto leads_to_it = [&](std::size_t index) {
    return stands_for_it(index) || std::ranges::any_of(arguments[index].pointers, stands_for_it,
                                                       &Argument::Pointer::argument);
  };
  if (!arguments[argument].present) return false;
  for (std::size_t index = 0; index < arguments.size(); ++index) {
    if (arguments[index].symbol && leads_to_it(index)) return true;
  }
  return std::ranges::any_of(steps, [&](const Step& step) {
    return std::ranges::any_of(step.clear.empty() ? step.arguments : step.clear, leads_to_it);
  });
}

std::string Variant::launch_hash() const {
  Hash hash;
  for (const Argument& argument : arguments) {
    hash.add(argument.present ? 1 : 0);
    hash.add({reinterpret_cast<const char*>(argument.value.data()), argument.value.size()});
    if (const auto* buffer = argument.as<arg::Buffer>()) {
      hash.add(buffer->type.name()).add(to_string(buffer->shape));
    }
  }
  for (const Step& step : steps) {
    for (const auto* positions : {&step.clear, &step.arguments}) {
      hash.add(positions->size());
      for (const std::size_t position : *positions) hash.add(position);
    }
    if (!step.clear.empty()) continue;
    hash.add(program.entries[step.entry])
        .add(step.shared_bytes)
        .add(step.cooperative + 2 * step.overlap);
    for (const std::uint64_t extent : step.block) hash.add(extent);
    for (const std::uint64_t extent : step.cluster) hash.add(extent);
    for (int blocks_per_sm = 1; blocks_per_sm <= most_blocks_per_sm; ++blocks_per_sm) {
      for (const std::uint64_t extent : step.grid(blocks_per_sm)) hash.add(extent);
    }
  }
  return hash.hex();
}

}  // namespace varitune
