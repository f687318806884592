#include "core/variant/program.hpp"

#include "core/source/includes.hpp"
#include "core/support/hash.hpp"
#include "core/support/locations.hpp"
#include "core/support/wire.hpp"

namespace varitune {
namespace ptx {

VARITUNE_WIRE(Extent, x, y, z)
VARITUNE_WIRE(Geometry, swap, block_x, block_y, coarsen_x, coarsen_y, adjacent_x, adjacent_y, turns)
VARITUNE_WIRE(Field, parameter, offset, bytes)
VARITUNE_WIRE(Constant, place, bits)
VARITUNE_WIRE(Fence, ranges, threads)
VARITUNE_WIRE(Options, geometry, constants, fixed_grid, separate, aligned, unroll, pad, load_hint,
              store_hint, resident_blocks, tables, approximate)

}  // namespace ptx

VARITUNE_WIRE(Program::Rewrite, entry, block, options, pointers)

std::string Program::hash() const {
  Hash hash;
  hash.add(main).add(sources->size());
  for (const auto& [key, text] : *sources) hash.add(key).add(text);
  hash.add(macros.size());
  for (const Macro& macro : macros) hash.add(macro.name).add(macro.value);
  for (const auto* list : {&options, &include_dirs, &pre_includes, &entries, &symbols}) {
    hash.add(list->size());
    for (const std::string& item : *list) hash.add(item);
  }
  if (with_nvcc) hash.add("nvcc");
  if (!rewrites.empty()) hash.add(version()).add(dump(rewrites));
  if (fence) hash.add(version()).add("read-only fence").add(fence->ranges).add(fence->threads);
  return hash.hex();
}

std::optional<std::string> Program::resolve(const std::string& from, std::string_view name,
                                            bool quoted) const {
  for (const std::string& key : include_candidates(from, name, quoted, include_dirs)) {
    if (sources->contains(key)) return key;
  }
  return std::nullopt;
}

VARITUNE_WIRE(Program::Macro, name, value, from_parameter)
VARITUNE_WIRE(Program, sources, main, macros, options, include_dirs, entries, symbols, pre_includes,
              with_nvcc, rewrites, fence)

}  // namespace varitune
