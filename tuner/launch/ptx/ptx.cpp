#include "launch/ptx/ptx.hpp"

#include <fmt/format.h>

#include "launch/ptx/rewrites/rewrites.hpp"
#include "launch/ptx/wrapper/wrapper.hpp"

namespace varitune::ptx {
namespace {

Extent real_block_for(Extent block, const Options& options) {
  const Geometry& geometry = options.geometry;
  const Launch author{options.fixed_grid.value_or(Extent{}), block};
  if (const auto launch = rewritten_launch(author, geometry)) return launch->block;
  if (geometry.remaps() && geometry.turns > 1)
    throw Declined("its blocks cannot be both formed anew and persistent");
  if (geometry.remaps()) throw Declined("CUDA allows no launch with that block");
  throw Declined(fmt::format("{}×{} copies do not divide its block of {}×{}{}", geometry.coarsen_x,
                             geometry.coarsen_y, block.x, block.y,
                             geometry.swap ? " after the swap" : ""));
}

/// A program's PTX is often for an older GPU, which lacks the hints and barriers of the rewrites.
void raise_target(Module& module, int architecture) {
  if (architecture <= module.target) return;
  module.target = architecture;
  module.version = std::max(module.version, 80);
}

Rewritten apply_options(Kernel kernel, Extent block, const Options& options, const Target& target) {
  if (!kernel.obstacle.empty()) throw Declined(kernel.obstacle);
  raise_target(kernel.module, target.architecture);
  const Extent real_block = real_block_for(block, options);
  Rewritten result{.assumptions = {block}};
  if (options.approximate) approximate(kernel.entry);
  pin_rounding(kernel.entry);
  if (!options.approximate) keep_approximations_on_the_gpu(kernel.entry);
  if (!options.constants.empty()) fix_scalars(kernel, options.constants, result);
  fix_dimensions(kernel.entry, "%ntid", block);
  if (options.fixed_grid) fix_dimensions(kernel.entry, "%nctaid", *options.fixed_grid);
  result.assumptions.grid = options.fixed_grid;
  if (options.tables) share_tables(kernel);
  if (options.pad > 0) pad_shared_arrays(kernel, options.pad, options.geometry.swap);
  if (options.separate) {
    const bool has_sums = keep_sums_in_registers(kernel, result);
    if (!use_read_only_path(kernel, result) && !has_sums && facts_of(kernel).stored.size() < 2)
      throw Declined("it reads no buffer beside the one that it writes");
  }
  sequence_carries(kernel.entry.body);
  bool lanes_part = false;
  if (options.geometry.changes()) {
    map_threads(kernel, block, real_block, options);
    lanes_part = coarsen(kernel, real_block, options.geometry);
  }
  if (options.uses_wrapper() && target.compile) {
    std::optional<Extent> real_grid;
    Geometry one_turn = options.geometry;
    one_turn.turns = 1;
    if (options.fixed_grid)
      real_grid = rewritten_launch({*options.fixed_grid, block}, one_turn)->grid;
    compile_through_wrapper(kernel, {real_block, real_grid, options.separate, options.unroll},
                            target.compile, result);
  }
  if (!options.aligned.empty()) merge_accesses(kernel, options.aligned, result);
  add_cache_hints(kernel, options.load_hint, options.store_hint);
  if (options.geometry.turns > 1) make_persistent(kernel, real_block);
  if (lanes_part) gather_at_barriers(kernel.entry);
  set_bounds(kernel.entry, real_block, options.resident_blocks);
  result.ptx = write_kernel(std::move(kernel), target.kept);
  return result;
}

}  // namespace

void assume_separate(Rewritten& result, const std::vector<Field>& some,
                     const std::vector<Field>& others) {
  std::vector<SeparatePair>& pairs = result.assumptions.separate;
  for (const Field& one : some) {
    for (const Field& other : others) {
      if (one != other) pairs.push_back({std::min(one, other), std::max(one, other)});
    }
  }
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
}

std::vector<std::string> entry_names(std::string_view ptx, std::string_view file) {
  const Module module = read_module(ptx, file);
  std::vector<std::string> names;
  for (const auto& item : module.items) {
    const auto* function = std::get_if<Function>(&item);
    if (function != nullptr && function->is_entry && function->has_body)
      names.push_back(function->name);
  }
  return names;
}

Facts facts(std::string_view ptx, std::string_view entry) {
  return facts_of(prepare_kernel(read_module(ptx), entry));
}

Rewritten rewrite(std::string_view ptx, std::string_view entry, Extent block,
                  const Options& options, const Target& target) {
  try {
    return apply_options(prepare_kernel(read_module(ptx), entry), block, options, target);
  } catch (const Declined& reason) {
    return {.declined = reason.what()};
  }
}

std::optional<std::string> with_guarded_arrays(std::string_view ptx,
                                               const std::vector<std::string>& entries) {
  std::optional<std::string> guarded;
  for (const std::string& entry : entries) {
    Kernel kernel = prepare_kernel(read_module(guarded ? *guarded : ptx), entry);
    if (!kernel.obstacle.empty()) continue;
    const bool has_shared = guard_arrays(kernel, ".shared");
    if (guard_arrays(kernel, ".local") || has_shared)
      guarded = write_kernel(std::move(kernel), entries);
  }
  return guarded;
}

Isolated isolate(std::string_view ptx, std::string_view entry) {
  try {
    Kernel kernel = prepare_kernel(read_module(ptx), entry);
    if (!kernel.obstacle.empty()) throw Declined(kernel.obstacle);
    Isolated isolated;
    // ptxas fuses a product otherwise once its factor is no longer a constant.
    if (std::ranges::any_of(kernel.entry.body,
                            [](const Statement& each) { return each.has(".const"); })) {
      isolated.unpinned = write_kernel(kernel);
      pin_rounding(kernel.entry);
      isolated.pinned = write_kernel(kernel);
    }
    isolated.variables = pass_variables(kernel);
    isolated.ptx = write_kernel(std::move(kernel));
    return isolated;
  } catch (const Declined& reason) {
    return {.declined = reason.what()};
  }
}

}  // namespace varitune::ptx
