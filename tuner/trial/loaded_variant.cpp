#include "trial/loaded_variant.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "device/own_kernels.hpp"

namespace varitune {

LoadedVariant::LoadedVariant(Buffers& buffers, Variant variant, const Binary& binary)
    : buffers_(buffers), variant_(std::move(variant)), module_(buffers.device().load(binary)) {
  for (const Step& step : variant_.steps) {
    launches_.push_back(step.clear.empty() ? plan(step) : Launch{});
  }
  for (std::size_t position = 0; position < variant_.arguments.size(); ++position) {
    const Argument& buffer = variant_.arguments[position];
    if (buffer.kind == ArgumentKind::buffer && buffer.role == Role::scratch && buffer.present) {
      const std::uint64_t all = buffers.device().info().memory_bytes;
      if (all != 0 && buffer.bytes() > all) {
        throw LaunchError(fmt::format("'{}' needs {} bytes of memory, and the device has {}",
                                      buffer.name, buffer.bytes(), all));
      }
      scratch_[position] = buffers.device().allocate(buffer.bytes());
    }
  }
}

Launch LoadedVariant::plan(const Step& step) {
  const DeviceInfo& device = buffers_.device().info();
  const std::string& entry = variant_.program.entries[step.entry];
  const Function& function = module_->function(entry);
  check_signature(variant_, step, function.parameter_sizes());
  if (volume(step.grid(1)) == 0) return {};

  const Function::Usage usage = function.usage();
  const std::uint64_t threads = volume(step.block);
  const std::uint64_t shared = usage.static_shared_bytes + step.shared_bytes;
  if (threads > static_cast<std::uint64_t>(usage.max_threads)) {
    throw LaunchError(fmt::format(
        "{} allows {} threads a block, given its {} registers and any __launch_bounds__, not {}",
        entry, usage.max_threads, usage.registers, threads));
  }
  if (shared > device.max_shared_bytes) {
    throw LaunchError(fmt::format("{} needs {} bytes of shared memory, and the device allows {}",
                                  entry, shared, device.max_shared_bytes));
  }
  const int resident = function.blocks_per_sm(threads, step.shared_bytes);
  const Dim3 grid = step.grid(resident);
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    if (volume(grid) == 0 || grid[axis] <= device.max_grid[axis]) continue;
    throw LaunchError(fmt::format("{}: the grid has {} blocks along {}, and the device allows {}",
                                  entry, grid[axis], "xyz"[axis], device.max_grid[axis]));
  }

  const std::uint64_t warp_threads = (threads + 31) / 32 * 32;
  const double occupancy =
      device.is_host() ? 0
                       : static_cast<double>(resident * warp_threads) / device.max_threads_per_sm;
  resources_.occupancy =
      resources_.threads == 0 ? occupancy : std::min(resources_.occupancy, occupancy);
  resources_.threads = std::max(resources_.threads, static_cast<int>(threads));
  resources_.registers = std::max(resources_.registers, usage.registers);
  resources_.shared_bytes = std::max(resources_.shared_bytes, shared);
  resources_.local_bytes = std::max(resources_.local_bytes, usage.local_bytes);
  return {&function, grid, step.block, step.cluster, step.shared_bytes, step.cooperative};
}

void LoadedVariant::set_symbols() {
  for (std::size_t position = 0; position < variant_.arguments.size(); ++position) {
    const Argument& argument = variant_.arguments[position];
    if (!argument.symbol || !argument.present) continue;
    const bool is_buffer = argument.kind == ArgumentKind::buffer;
    const Bytes value = is_buffer ? Bytes{} : pass(position, 0);
    const std::size_t size = is_buffer ? argument.bytes() : value.size();
    const Module::Symbol symbol = module_->symbol(argument.name);
    if (is_buffer ? size > symbol.size : size != symbol.size) {
      throw InputError(fmt::format("{}: the argument '{}' has {} bytes, and its symbol has {}",
                                   variant_.file, argument.name, size, symbol.size));
    }
    if (is_buffer) {
      buffers_.device().enqueue(CopyBytes{symbol.address, memory(position, 0).address, size});
    } else {
      buffers_.device().upload(symbol.address, value);
    }
  }
}

std::vector<Command> LoadedVariant::commands(std::size_t copy) {
  std::vector<Command> commands;
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    const Step& step = variant_.steps[i];
    for (const std::size_t position : step.clear) {
      if (!variant_.arguments[position].present) continue;
      commands.emplace_back(SetBytes{memory(position, copy).address, memory(position, copy).size});
    }
    Launch launch = launches_[i];
    if (launch.function == nullptr || volume(launch.grid) == 0) continue;
    const std::vector<std::size_t> sizes = launch.function->parameter_sizes();
    for (const std::size_t position : step.arguments) {
      const std::size_t size = sizes[launch.arguments.size()];
      launch.arguments.emplace_back(pass(position, copy)).resize(size);  // narrows `seed`
    }
    commands.emplace_back(std::move(launch));
  }
  return commands;
}

const Memory& LoadedVariant::memory(std::size_t position, std::size_t copy) const {
  const auto own = scratch_.find(position);
  return own != scratch_.end() ? *own->second : buffers_.memory(position, copy);
}

std::uint64_t LoadedVariant::handle(std::size_t position, std::size_t copy) {
  const Argument& argument = variant_.arguments[position];
  if (!argument.present) return 0;
  if (argument.kind == ArgumentKind::buffer) return memory(position, copy).address;
  const Argument& source = variant_.arguments[argument.source];
  if (!source.present) return 0;
  // Other rows are read from a padded copy, which would not see what an earlier step wrote.
  constexpr std::uint64_t pitch_alignment = 32;
  if (argument.style.layout == TextureStyle::Layout::pitched &&
      (source.role == Role::scratch || source.role == Role::out) &&
      source.bytes() / std::max<std::uint64_t>(source.shape.front(), 1) % pitch_alignment != 0) {
    throw LaunchError(
        fmt::format("the pitched texture '{}' reads '{}', which kernels write, so its rows must be "
                    "a multiple of {} bytes",
                    argument.name, source.name, pitch_alignment));
  }
  if (source.role != Role::scratch) return buffers_.texture(argument, copy);
  std::unique_ptr<Texture>& texture = scratch_textures_[position];
  if (!texture) {
    texture = buffers_.device().make_texture(memory(argument.source, 0).address, source.type,
                                             source.shape, argument.style);
  }
  return texture->handle();
}

Bytes LoadedVariant::pass(std::size_t position, std::size_t copy) {
  const Argument& argument = variant_.arguments[position];
  if (argument.kind == ArgumentKind::buffer || argument.kind == ArgumentKind::texture) {
    return bytes_of(handle(position, copy));
  }
  Bytes value = argument.value;
  for (const Argument::Pointer& pointer : argument.pointers) {
    const std::uint64_t target = handle(pointer.argument, copy);
    std::memcpy(&value[pointer.offset], &target, sizeof target);
  }
  return value;
}

}  // namespace varitune
