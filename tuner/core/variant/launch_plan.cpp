#include "core/variant/launch_plan.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/support/match.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

using Cause = std::optional<std::string>;

/// Clusters, tensor maps and overlapping launches came with it.
constexpr int first_hopper = 90;

std::string shown(const Dim3& d) { return fmt::format("{} x {} x {}", d[0], d[1], d[2]); }

bool is_empty(const Dim3& extents) { return std::ranges::count(extents, 0) > 0; }

Cause exceeded_extent(std::string_view what, const Dim3& extents,
                      const std::array<std::uint32_t, 3>& most) {
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (extents[i] >= 1 && extents[i] <= most[i]) continue;
    return fmt::format("the {}'s {} must be from 1 to {}, and the {} is {}", what, "xyz"[i],
                       most[i], what, shown(extents));
  }
  return std::nullopt;
}

Cause exceeded_block(const Launch& launch, const DeviceInfo& device) {
  if (auto cause = exceeded_extent("block", launch.block, device.max_block)) return cause;
  const auto threads = static_cast<std::int64_t>(volume(launch.block));
  if (threads > device.max_threads_per_block) {
    return fmt::format("a block of {} threads is past the device's limit of {}", threads,
                       device.max_threads_per_block);
  }
  const Function::Usage usage = launch.function ? launch.function->usage() : Function::Usage{};
  if (launch.function && threads > usage.max_threads) {
    return fmt::format("a block of {} threads is past its {}__launch_bounds__ of {}", threads,
                       usage.registers > 0
                           ? fmt::format("limit, from {} registers and any ", usage.registers)
                           : "",
                       usage.max_threads);
  }
  if (launch.shared_bytes > device.max_shared_bytes ||
      usage.static_shared_bytes + launch.shared_bytes > device.max_shared_bytes) {
    return fmt::format(
        "{}{} dynamic bytes of shared memory are past the device's limit of {}",
        launch.function ? fmt::format("{} static and ", usage.static_shared_bytes) : "",
        launch.shared_bytes, device.max_shared_bytes);
  }
  return std::nullopt;
}

Cause exceeded_cluster(const Launch& launch, const DeviceInfo& device) {
  constexpr std::uint64_t most_blocks = 16;
  const Dim3& cluster = launch.cluster;
  if (cluster == Dim3{1, 1, 1}) return std::nullopt;
  if (device.arch < first_hopper) {
    return fmt::format("clusters need sm_90 or later, and the device is sm_{}", device.arch);
  }
  if (is_empty(cluster) || std::max(std::ranges::max(cluster), volume(cluster)) > most_blocks) {
    return fmt::format("the cluster is {}, but must have from 1 to {} blocks", shown(cluster),
                       most_blocks);
  }
  if (std::ranges::equal(launch.grid, cluster, [](auto a, auto b) { return a % b == 0; }))
    return {};
  return fmt::format("the grid of {} is not a multiple of the cluster of {}", shown(launch.grid),
                     shown(cluster));
}

/// For a block that is within the limits. 0 where it is not known.
int resident_blocks(const Launch& launch) {
  if (launch.function == nullptr) return 0;
  return launch.function->blocks_per_sm(volume(launch.block), launch.shared_bytes);
}

/// Makes `launch` a step's. Its grid is left empty where the step is skipped, whatever its block.
/// Where the occupancy is not known, the step is past a limit only if it is so at every occupancy.
Cause settle(Launch& launch, const Step& step, const Function* function, const DeviceInfo& device) {
  launch = {function,
            step.grid(1),
            step.block,
            step.cluster,
            step.shared_bytes,
            step.cooperative,
            step.overlap && device.arch >= first_hopper};
  if (is_empty(launch.grid)) return std::nullopt;
  if (auto cause = exceeded_block(launch, device)) return cause;
  const int known = resident_blocks(launch);
  Cause first;
  for (int blocks = std::max(known, 1); blocks <= (known ? known : most_blocks_per_sm); ++blocks) {
    launch.grid = step.grid(blocks);
    Cause cause = is_empty(launch.grid) ? std::nullopt : exceeded_limit(launch, device);
    if (!cause) return std::nullopt;
    if (!first) first = std::move(cause);
  }
  return first;
}

Cause exceeded_by_tensor_map(const Argument& map, const DeviceInfo& device) {
  if (device.is_host() || device.arch < first_hopper)
    return "tensor maps need a GPU of sm_90 or later";
  const TensorMapRequest request = TensorMapRequest::from(map.value.data());
  if (Cause rule = request.broken_rule()) return rule;
  const std::uint64_t bytes =
      byte_count(request.type, {request.box.begin(), request.box.begin() + request.rank});
  if (bytes <= device.max_shared_bytes) return std::nullopt;
  return fmt::format("the box has {} bytes, and shared memory has {}", bytes,
                     device.max_shared_bytes);
}

Cause exceeded_by_arguments(const Variant& variant, const DeviceInfo& device) {
  for (const Argument& argument : variant.arguments) {
    if (!argument.present) continue;
    if (argument.has_role(Role::scratch) && device.memory_bytes > 0 &&
        argument.buffer().bytes() > device.memory_bytes) {
      return fmt::format("'{}' takes {} of memory, and the device has {}", argument.name,
                         format_bytes(argument.buffer().bytes()),
                         format_bytes(device.memory_bytes));
    }
    if (const Cause cause =
            argument.as<arg::TensorMap>() ? exceeded_by_tensor_map(argument, device) : Cause())
      return fmt::format("the tensor map '{}' cannot be made: {}", argument.name, *cause);
    const auto* texture = argument.as<arg::Texture>();
    if (!texture || texture->style.layout != TextureStyle::Layout::pitched) continue;
    // Other rows are read from a padded copy, which would not see what an earlier step wrote.
    constexpr std::uint64_t pitch_alignment = 32;
    const Argument& source = variant.arguments[texture->source];
    const arg::Buffer& rows = source.buffer();
    if ((rows.role == Role::scratch || rows.role == Role::out) && !rows.shape.empty() &&
        rows.bytes() / std::max<std::uint64_t>(rows.shape.front(), 1) % pitch_alignment != 0) {
      return fmt::format(
          "the pitched texture '{}' reads '{}', which kernels write, so its rows must be a "
          "multiple of {} bytes",
          argument.name, source.name, pitch_alignment);
    }
  }
  return std::nullopt;
}

std::string kind_name(const Argument& argument) {
  using Name = std::string;
  return match(
      argument.kind, [](const arg::Scalar& scalar) { return scalar.type.name(); },
      [](const arg::Struct&) { return Name("a struct"); },
      [](const arg::Buffer&) { return Name("a pointer"); },
      [](const arg::Texture& view) {
        return Name(view.style.is_surface() ? "a surface" : "a texture");
      },
      [](const arg::TensorMap&) { return Name("a tensor map"); },
      [](const arg::PointerList&) { return Name("a pointer list"); });
}

void check_signature(const Variant& variant, const Step& step,
                     std::span<const std::size_t> parameter_sizes) {
  const std::string& entry = variant.program.entries[step.entry];
  if (parameter_sizes.size() != step.arguments.size()) {
    std::vector<std::string> names;
    names.reserve(step.arguments.size());
    for (const std::size_t i : step.arguments) names.push_back(variant.arguments[i].name);
    throw InputError(fmt::format("{}: the kernel '{}' takes {}, but the space passes {} ({})",
                                 variant.file, entry, plural(parameter_sizes.size(), "argument"),
                                 names.size(), names.empty() ? "none" : join(names, ", ")));
  }
  for (std::size_t i = 0; i < parameter_sizes.size(); ++i) {
    const Argument& argument = variant.arguments[step.arguments[i]];
    const auto* scalar = argument.as<arg::Scalar>();
    if (parameter_sizes[i] == argument.value.size()) continue;
    if (scalar && scalar->is_seed && parameter_sizes[i] == sizeof(std::uint32_t)) continue;
    throw InputError(fmt::format(
        "{}: the argument '{}' is {} of {}, but parameter {} of the kernel '{}' takes {}",
        variant.file, argument.name, kind_name(argument), plural(argument.value.size(), "byte"),
        i + 1, entry, plural(parameter_sizes[i], "byte")));
  }
}

/// An array may be larger than its buffer. A scalar or struct of another size is of another type.
LaunchPlan::Symbol find_symbol(const Variant& variant, std::size_t position, Module& module) {
  const Argument& argument = variant.arguments[position];
  const auto* buffer = argument.as<arg::Buffer>();
  const std::size_t size = buffer ? buffer->bytes() : argument.value.size();
  const Module::Symbol symbol = module.symbol(argument.name);
  if (buffer ? size > symbol.size : size != symbol.size) {
    throw InputError(fmt::format("{}: the argument '{}' has {} bytes, and its symbol has {}",
                                 variant.file, argument.name, size, symbol.size));
  }
  return {position, symbol.address, size};
}

void take_worst(Resources& worst, const Launch& launch, const DeviceInfo& device) {
  const Function::Usage usage = launch.function->usage();
  const auto threads = static_cast<int>(volume(launch.block));
  const int resident = device.is_host() ? 0 : resident_blocks(launch) * ((threads + 31) / 32 * 32);
  const double occupancy = static_cast<double>(resident) / device.max_threads_per_sm;
  worst.occupancy = worst.threads == 0 ? occupancy : std::min(worst.occupancy, occupancy);
  worst.threads = std::max(worst.threads, threads);
  worst.registers = std::max(worst.registers, usage.registers);
  worst.shared_bytes =
      std::max(worst.shared_bytes, usage.static_shared_bytes + launch.shared_bytes);
  worst.local_bytes = std::max(worst.local_bytes, usage.local_bytes);
}

}  // namespace

Cause exceeded_limit(const Launch& launch, const DeviceInfo& device) {
  if (auto cause = exceeded_block(launch, device)) return cause;
  if (auto cause = exceeded_extent("grid", launch.grid, device.max_grid)) return cause;
  if (launch.cooperative) {
    const int known = resident_blocks(launch);
    const std::uint64_t resident =
        device.sm_count * (known ? known : device.max_threads_per_sm / volume(launch.block));
    if (volume(launch.grid) > resident) {
      return fmt::format("a cooperative grid of {} blocks is past the {} that can be resident",
                         volume(launch.grid), resident);
    }
  }
  return exceeded_cluster(launch, device);
}

Cause exceeded_limit(const Variant& variant, const DeviceInfo& device) {
  for (const Step& step : variant.steps) {
    if (!step.clear.empty()) continue;
    if (Launch launch; const auto cause = settle(launch, step, nullptr, device)) {
      return fmt::format("{}: {}", variant.program.entries[step.entry], *cause);
    }
  }
  return exceeded_by_arguments(variant, device);
}

LaunchPlan::LaunchPlan(const Variant& variant, Module& module, const DeviceInfo& device) {
  for (const Step& step : variant.steps) {
    for (const std::size_t buffer : step.clear) {
      if (variant.arguments[buffer].buffer().bytes() > 0) steps.emplace_back(Clear{buffer});
    }
    if (!step.clear.empty()) continue;
    Call call{variant.program.entries[step.entry], {}, step.arguments};
    const Function& function = module.function(call.entry);
    check_signature(variant, step, function.parameter_sizes());
    if (const auto cause = settle(call.launch, step, &function, device)) {
      throw LaunchError(fmt::format("{}: {}", call.entry, *cause));
    }
    if (is_empty(call.launch.grid)) continue;
    take_worst(resources, call.launch, device);
    steps.emplace_back(std::move(call));
  }
  if (const auto cause = exceeded_by_arguments(variant, device)) throw LaunchError(*cause);
  for (std::size_t position = 0; position < variant.arguments.size(); ++position) {
    const Argument& argument = variant.arguments[position];
    if (argument.symbol && argument.present)
      symbols.push_back(find_symbol(variant, position, module));
  }
}

}  // namespace varitune
