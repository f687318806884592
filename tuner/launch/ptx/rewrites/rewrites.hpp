// The rewrites, in the order in which `rewrite` applies them. Each changes `kernel.entry` in place
// and notes what it assumes in `result`, or throws Declined.
#pragma once

#include "launch/ptx/analysis/kernel.hpp"
#include "launch/ptx/syntax/code.hpp"

namespace varitune::ptx {

void approximate(Function& entry);
void pin_rounding(Function& entry);
void keep_approximations_on_the_gpu(Function& entry);
void fix_scalars(Kernel& kernel, const std::vector<Constant>& constants, Rewritten& result);
/// Makes "%ntid" or "%nctaid" a constant.
void fix_dimensions(Function& entry, const std::string& name, Extent extent);
void share_tables(Kernel& kernel);
void pad_shared_arrays(Kernel& kernel, std::uint32_t bytes, bool lanes_along_y);
// These two say whether they changed anything.
bool keep_sums_in_registers(Kernel& kernel, Rewritten& result);
bool use_read_only_path(Kernel& kernel, Rewritten& result);
void map_threads(Kernel& kernel, Extent block, Extent real_block, const Options& options);
/// Says whether the lanes of a warp may now reach barriers apart, which needs `gather_at_barriers`.
bool coarsen(Kernel& kernel, Extent real_block, const Geometry& geometry);
void merge_accesses(Kernel& kernel, const std::vector<Field>& aligned, Rewritten& result);
void add_cache_hints(Kernel& kernel, LoadHint load, StoreHint store);
/// It needs what `map_threads` checks of barriers and calls.
void make_persistent(Kernel& kernel, Extent real_block);
void gather_at_barriers(Function& entry);
void set_bounds(Function& entry, Extent real_block, std::uint32_t resident_blocks);

/// `space` is ".shared" or ".local". Says whether it changed anything.
bool guard_arrays(Kernel& kernel, std::string_view space);

/// Has the entry take the addresses of the module's variables as parameters, and drops all of the
/// module that it does not need. Returns their names.
std::vector<std::string> pass_variables(Kernel& kernel);

/// Sends the ordinary loads through the read-only path whose addresses come from those pointers
/// alone. Returns the pointers that had any.
std::vector<Field> mark_read_only(Kernel& kernel, const std::vector<Field>& pointers);

/// Special registers that PTX lacks. `map_threads` reads them for the number of a thread's copy
/// along each axis, and `coarsen` puts the numbers in their place.
inline constexpr const char* copy_x = "%copy.x";
inline constexpr const char* copy_y = "%copy.y";

/// Notes that no buffer of `some` overlaps one of `others`.
void assume_separate(Rewritten& result, const std::vector<Field>& some,
                     const std::vector<Field>& others);

}  // namespace varitune::ptx
