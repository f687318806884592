// The rewrites, in the order in which `rewrite` applies them. Each changes `kernel.entry` in place
// and notes what it assumes in `result`, or throws Declined.
#pragma once

#include <stdexcept>

#include "launch/ptx/analysis/kernel.hpp"
#include "launch/ptx/syntax/code.hpp"

namespace varitune::ptx {

struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// False where it has to leave ptxas a choice.
bool pin_rounding(Function& entry);
void fix_scalars(Kernel& kernel, const std::vector<Constant>& constants, Rewritten& result);
/// Makes "%ntid" or "%nctaid" a constant. False where the entry does not read it.
bool fix_dimensions(Function& entry, const std::string& name, Extent extent);
void use_read_only_path(Kernel& kernel, Rewritten& result);
void keep_sums_in_registers(Kernel& kernel, Rewritten& result);
void add_cache_hints(Kernel& kernel, LoadHint load, StoreHint store);
void map_threads(Kernel& kernel, Extent block, Extent real_block, const Options& options);
void coarsen(Kernel& kernel, Extent real_block, const Geometry& geometry);
void set_bounds(Function& entry, Extent real_block, std::uint32_t resident_blocks);

/// Special registers that PTX lacks. `map_threads` reads them for the number of a thread's copy
/// along each axis, and `coarsen` puts the numbers in their place.
inline constexpr const char* copy_x = "%copy.x";
inline constexpr const char* copy_y = "%copy.y";

/// Notes that no buffer of `some` overlaps one of `others`.
void assume_separate(Rewritten& result, const std::vector<Field>& some,
                     const std::vector<Field>& others);

}  // namespace varitune::ptx
