#include "variant/variant.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <varitune/error.hpp>

#include "support/hash.hpp"
#include "support/text.hpp"

namespace varitune {
namespace {

constexpr int most_blocks_per_sm = 32;
constexpr int first_arch_with_clusters = 90;
constexpr std::uint64_t most_blocks_per_cluster = 16;

std::string shown(const Dim3& d) { return fmt::format("{} x {} x {}", d[0], d[1], d[2]); }

bool is_empty(const Dim3& extents) { return std::ranges::count(extents, 0) > 0; }

std::optional<std::string> exceeded_extent(std::string_view what, const Dim3& extents,
                                           const std::array<std::uint32_t, 3>& most) {
  for (std::size_t i = 0; i < extents.size(); ++i) {
    if (extents[i] >= 1 && extents[i] <= most[i]) continue;
    return fmt::format("the {} is {}, but its {} must be from 1 to {}", what, shown(extents),
                       "xyz"[i], most[i]);
  }
  return std::nullopt;
}

std::optional<std::string> exceeded_cluster(const Step& step, const DeviceInfo& device) {
  if (step.cluster == Dim3{1, 1, 1}) return std::nullopt;
  if (device.arch < first_arch_with_clusters) {
    return fmt::format("clusters need sm_90 or later, and the device is sm_{}", device.arch);
  }
  if (is_empty(step.cluster) || std::ranges::max(step.cluster) > most_blocks_per_cluster ||
      volume(step.cluster) > most_blocks_per_cluster) {
    return fmt::format("the cluster is {}, but must have from 1 to {} blocks", shown(step.cluster),
                       most_blocks_per_cluster);
  }
  const Dim3 grid = step.grid(1);
  if (grid != step.grid(most_blocks_per_sm)) return std::nullopt;  // the occupancy decides
  for (std::size_t i = 0; i < grid.size(); ++i) {
    if (grid[i] % step.cluster[i] == 0) continue;
    return fmt::format("the grid of {} is not a multiple of the cluster of {}", shown(grid),
                       shown(step.cluster));
  }
  return std::nullopt;
}

std::optional<std::string> exceeded_launch(const Step& step, const DeviceInfo& device) {
  // The kernel's occupancy is not known yet, so the grid is judged by the better of two extremes.
  const Dim3 grid = std::min(step.grid(1), step.grid(most_blocks_per_sm));
  if (is_empty(grid)) return std::nullopt;
  if (auto cause = exceeded_extent("block", step.block, device.max_block)) return cause;
  const std::uint64_t threads = volume(step.block);
  if (threads > static_cast<std::uint64_t>(device.max_threads_per_block)) {
    return fmt::format("a block of {} threads is past the device's limit of {}", threads,
                       device.max_threads_per_block);
  }
  if (auto cause = exceeded_extent("grid", grid, device.max_grid)) return cause;
  if (step.shared_bytes > device.max_shared_bytes) {
    return fmt::format("{} bytes of dynamic shared memory are past the device's limit of {}",
                       step.shared_bytes, device.max_shared_bytes);
  }
  const std::uint64_t resident = device.max_threads_per_sm / threads * device.sm_count;
  if (step.cooperative && volume(grid) > resident) {
    return fmt::format("a cooperative grid of {} blocks is past the {} that can be resident",
                       volume(grid), resident);
  }
  return exceeded_cluster(step, device);
}

std::size_t passed_size(const Argument& argument) {
  const bool by_value =
      argument.kind == ArgumentKind::scalar || argument.kind == ArgumentKind::structure;
  return by_value ? argument.value.size() : sizeof(std::uint64_t);
}

std::string kind_name(const Argument& argument) {
  switch (argument.kind) {
    case ArgumentKind::structure: return "a struct";
    case ArgumentKind::buffer: return "a pointer";
    case ArgumentKind::texture: return "a texture";
    default: return argument.type.name();
  }
}

void add_argument(Hash& hash, const Argument& argument) {
  hash.add(argument.present ? 1 : 0).add(argument.type.name());
  hash.add({reinterpret_cast<const char*>(argument.value.data()), argument.value.size()});
  hash.add(argument.shape.size());
  for (const std::uint64_t extent : argument.shape) hash.add(extent);
}

}  // namespace

std::string Variant::launch_hash() const {
  Hash hash;
  for (const Argument& argument : arguments) add_argument(hash, argument);
  for (const Step& step : steps) {
    for (const auto* positions : {&step.clear, &step.arguments}) {
      hash.add(positions->size());
      for (const std::size_t position : *positions) hash.add(position);
    }
    if (!step.clear.empty()) continue;
    hash.add(program.entries[step.entry]).add(step.shared_bytes).add(step.cooperative ? 1 : 0);
    for (const std::uint64_t extent : step.block) hash.add(extent);
    for (const std::uint64_t extent : step.cluster) hash.add(extent);
    for (int blocks_per_sm = 1; blocks_per_sm <= most_blocks_per_sm; ++blocks_per_sm) {
      for (const std::uint64_t extent : step.grid(blocks_per_sm)) hash.add(extent);
    }
  }
  return hash.hex();
}

std::optional<std::string> exceeded_limit(const Variant& variant, const DeviceInfo& device) {
  for (const Step& step : variant.steps) {
    if (!step.clear.empty()) continue;
    if (const auto cause = exceeded_launch(step, device)) {
      return fmt::format("{}: {}", variant.program.entries[step.entry], *cause);
    }
  }
  for (const Argument& argument : variant.arguments) {
    const bool is_scratch = argument.kind == ArgumentKind::buffer && argument.role == Role::scratch;
    if (is_scratch && argument.present && device.memory_bytes > 0 &&
        argument.bytes() > device.memory_bytes) {
      return fmt::format("'{}' takes {}, and the device has {}", argument.name,
                         format_bytes(argument.bytes()), format_bytes(device.memory_bytes));
    }
  }
  return std::nullopt;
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
    if (parameter_sizes[i] == passed_size(argument)) continue;
    if (argument.is_seed && parameter_sizes[i] == sizeof(std::uint32_t)) continue;
    throw InputError(fmt::format(
        "{}: the argument '{}' is {} of {}, but parameter {} of the kernel '{}' takes {}",
        variant.file, argument.name, kind_name(argument), plural(passed_size(argument), "byte"),
        i + 1, entry, plural(parameter_sizes[i], "byte")));
  }
}

}  // namespace varitune
