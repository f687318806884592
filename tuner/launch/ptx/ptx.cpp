#include "launch/ptx/ptx.hpp"

#include <fmt/format.h>

#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

Extent real_block_for(Extent block, const Options& options) {
  const Geometry& geometry = options.geometry;
  const Launch author{options.fixed_grid.value_or(Extent{}), block};
  if (const auto launch = rewritten_launch(author, geometry)) return launch->block;
  if (geometry.remaps()) throw Declined("CUDA allows no launch with that block");
  throw Declined(fmt::format("{}×{} copies do not divide its block of {}×{}{}", geometry.coarsen_x,
                             geometry.coarsen_y, block.x, block.y,
                             geometry.swap ? " after the swap" : ""));
}

Rewritten apply_options(Kernel kernel, Extent block, const Options& options) {
  if (!kernel.obstacle.empty()) throw Declined(kernel.obstacle);
  const bool moves_threads = options.geometry.changes();
  const Extent real_block = real_block_for(block, options);
  Rewritten result;
  Assumptions& assumed = result.assumptions;
  if (moves_threads || !options.constants.empty() || options.fixed_block || options.fixed_grid ||
      options.sums_in_registers)
    result.same_bits = pin_rounding(kernel.entry);
  if (!options.constants.empty()) fix_scalars(kernel, options.constants, result);
  if ((options.fixed_block || moves_threads) && fix_dimensions(kernel.entry, "%ntid", block))
    assumed.block = block;
  if (options.fixed_grid &&
      (fix_dimensions(kernel.entry, "%nctaid", *options.fixed_grid) || options.geometry.remaps()))
    assumed.grid = options.fixed_grid;
  if (options.read_only) use_read_only_path(kernel, result);
  if (options.sums_in_registers) keep_sums_in_registers(kernel, result);
  add_cache_hints(kernel, options.load_hint, options.store_hint);
  if (moves_threads) {
    map_threads(kernel, block, real_block, options);
    coarsen(kernel, real_block, options.geometry);
  }
  if (moves_threads || options.resident_blocks > 0) {
    set_bounds(kernel.entry, real_block, options.resident_blocks);
    assumed.block = block;
  }
  result.ptx = write_kernel(std::move(kernel));
  return result;
}

}  // namespace

void assume_separate(Rewritten& result, const std::vector<Field>& some,
                     const std::vector<Field>& others) {
  std::vector<SeparatePair>& pairs = result.assumptions.separate;
  for (const Field& one : some) {
    for (const Field& other : others) pairs.push_back({std::min(one, other), std::max(one, other)});
  }
  std::ranges::sort(pairs);
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
}

std::vector<std::string> entry_names(std::string_view ptx) {
  const Module module = read_module(ptx);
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
                  const Options& options) {
  try {
    return apply_options(prepare_kernel(read_module(ptx), entry), block, options);
  } catch (const Declined& reason) {
    return {.declined = reason.what()};
  }
}

}  // namespace varitune::ptx
