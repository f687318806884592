// Makes variants of a kernel from its PTX, with no need of the source.
//
// `facts` says what a kernel does, so that a search tries only what can help. `rewrite` applies
// options, and gives new PTX with what it assumes of each launch, or the reason why it declines.
//
// syntax/ reads and writes PTX. analysis/ finds control flow and what depends on what. rewrites/
// has one file for each rewrite, which opens with its conditions. wrapper/ restates a kernel as
// CUDA C++, so that NVRTC's optimiser can make use of what the rewrites have found out. All of them
// take the kernel to be free of data races, as CUDA does.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "core/variant/rewrite_options.hpp"

namespace varitune::ptx {

/// How global addresses change from one thread to the next along an axis. Each is a share of all
/// accesses, in which those in loops weigh more. They are estimates, and no condition uses them.
struct AxisUse {
  double contiguous = 0;  // by at most the size of the access
  double scattered = 0;   // by more, or by an unknown amount
  double same = 0;        // not at all, so that coarsening along this axis shares the access
};

/// What a kernel does, in the functions that it calls too.
struct Facts {
  /// Why every rewrite declines, such as an unknown instruction. Empty for most kernels.
  std::string obstacle;

  bool barriers = false, shared_memory = false, warp_operations = false;
  bool atomics = false, float_atomics = false, local_memory = false, calls = false, loops = false;
  bool textures = false;
  std::size_t instructions = 0;

  struct Axes {
    bool x = false, y = false, z = false;
  };
  Axes thread_index, block_index, block_size, grid_size;  // those that it reads
  AxisUse along_x, along_y;

  std::vector<std::size_t> parameter_bytes;
  /// The fields that global addresses come from. A 64-bit offset in bytes looks like a pointer.
  std::vector<Field> loaded, stored;
  std::vector<Field> scalars;          // the other fields that it reads
  std::map<Field, std::string> types;  // of each scalar, and of what each pointer leads to: ".f32"
  /// Whether it also uses addresses of other origin: a variable, or a pointer found in memory.
  bool loads_elsewhere = false, stores_elsewhere = false;
  std::vector<std::string> variables;  // the module's `__device__` and `__constant__` ones it names

  bool stores() const { return !stored.empty() || stores_elsewhere; }
  /// Whether its blocks have to stay whole, which rules out `Geometry::remaps`.
  bool needs_whole_blocks() const { return barriers || shared_memory; }
};

inline constexpr std::string_view stores_nothing =
    "stores nothing, so the compiler drops its work, and its times mean nothing";

struct Rewritten {
  std::string declined;  // the reason, in plain words. The other members are then empty.
  std::string ptx;       // the module, without its other kernels. The entry keeps its name.
  std::string wrapper;   // the CUDA C++ that the entry was compiled from, if any
  Assumptions assumptions;

  explicit operator bool() const { return declined.empty(); }
};

/// Why a rewrite cannot be applied. `rewrite` catches it.
struct Declined : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// What the rewritten PTX is for.
struct Target {
  int architecture = 0;  // such as 90. With 0, the module's own stays.
  /// Compiles CUDA C++ to PTX without fusing products. Left empty, there is no wrapper, which is
  /// enough to learn whether a rewrite declines.
  std::function<std::string(const std::string& source)> compile;
  std::vector<std::string> kept;  // the other kernels that stay in the module
};

/// A kernel that has been taken out of its module, so that it can run beside that module.
struct Isolated {
  std::string declined;
  std::string ptx;  // the kernel and what it calls
  /// The module's variables that it uses. It takes their addresses after its own arguments.
  std::vector<std::string> variables;
  /// Where it reads constant memory: the kernel in its own module, and the same rounded as `ptx`
  /// is. If those assemble to the same code, `ptx` gives the original's bits.
  std::string unpinned, pinned;
};

// These throw InputError where the text is no PTX, or lacks the entry. They may run on any thread.

std::vector<std::string> entry_names(std::string_view ptx, std::string_view file = "PTX");
Facts facts(std::string_view ptx, std::string_view entry);
Rewritten rewrite(std::string_view ptx, std::string_view entry, Extent block,
                  const Options& options, const Target& target = {});
Isolated isolate(std::string_view ptx, std::string_view entry);
/// The module in which those entries trap where they write outside a shared or local array. Nothing
/// where they have no write that could.
std::optional<std::string> with_guarded_arrays(std::string_view ptx,
                                               const std::vector<std::string>& entries);
/// The module in which no kernel faults on an address, traps or loops for ever. Where one would, it
/// sets the word `fence_flag` instead. The array `fence_ranges` has three words for each range of
/// global memory: its start, the size that may be read, and the size that may be written. Throws
/// Declined.
std::string with_fence(std::string_view ptx, const Fence& fence);
inline constexpr const char* fence_flag = "varitune_fence_flag";
inline constexpr const char* fence_ranges = "varitune_fence_ranges";

}  // namespace varitune::ptx
