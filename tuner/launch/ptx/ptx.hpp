// Makes variants of a kernel from its PTX, with no need of the source.
//
// `facts` says what a kernel does, so that a search tries only what can help. `rewrite` applies
// options, and gives new PTX with what it assumes of each launch, or the reason why it declines.
// geometry.hpp then gives the new launch.
//
// The folder has three layers. syntax/ reads and writes PTX. analysis/ finds control flow and what
// depends on what. rewrites/ has one file for each rewrite, which opens with its conditions. All of
// them take the kernel to be free of data races, as CUDA does.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "launch/ptx/geometry.hpp"

namespace varitune::ptx {

/// Some bytes of a kernel's parameter: all of a scalar or a pointer, or a member of a struct.
struct Field {
  std::size_t parameter = 0, offset = 0, bytes = 0;
  auto operator<=>(const Field&) const = default;
};

/// The value of a field, as the bytes that a launch passes.
struct Constant {
  std::size_t parameter = 0, offset = 0;
  std::string bytes;
  bool operator==(const Constant&) const = default;
};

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
  bool atomics = false, local_memory = false, calls = false, loops = false;
  std::size_t instructions = 0;

  struct Axes {
    bool x = false, y = false, z = false;
  };
  Axes thread_index, block_index, block_size, grid_size;  // those that it reads
  AxisUse along_x, along_y;

  std::vector<std::size_t> parameter_bytes;
  /// The fields that global addresses come from. A 64-bit offset in bytes looks like a pointer.
  std::vector<Field> loaded, stored;
  std::vector<Field> scalars;  // the other fields that it reads
  /// Whether it also uses addresses of other origin: a variable, or a pointer found in memory.
  bool loads_elsewhere = false, stores_elsewhere = false;
  std::vector<std::string> variables;  // the module's `__device__` and `__constant__` ones it names

  bool stores() const { return !stored.empty() || stores_elsewhere; }
  /// Whether its blocks have to stay whole, which rules out `Geometry::remaps`.
  bool threads_cooperate() const { return barriers || shared_memory || warp_operations; }
};

enum class LoadHint { none, no_allocate, evict_last, prefetch_128, prefetch_256 };
enum class StoreHint { none, streaming, l2_only };

struct Options {
  Geometry geometry;
  std::vector<Constant> constants;
  bool fixed_block = false;          // the block's size as a constant, which a geometry implies
  std::optional<Extent> fixed_grid;  // the author's grid as a constant
  bool read_only = false;            // loads through the read-only path, free to pass stores
  bool sums_in_registers = false;    // a loop stores to a fixed address only when it ends
  LoadHint load_hint = LoadHint::none;
  StoreHint store_hint = StoreHint::none;
  /// Launch bounds: the real blocks that should fit one multiprocessor. With 1, ptxas may use all
  /// the registers that it likes. With 0, it chooses.
  std::uint32_t resident_blocks = 0;
};

/// Two pointers whose buffers must not overlap. It holds where either is no pointer at all.
struct SeparatePair {
  Field first, second;
  auto operator<=>(const SeparatePair&) const = default;
};

/// What has to hold of the author's launch, beside `rewritten_launch` giving an answer.
struct Assumptions {
  std::optional<Extent> block, grid;
  std::vector<Constant> equal;  // only those of the options' constants that the kernel reads
  std::vector<SeparatePair> separate;
};

struct Rewritten {
  std::string declined;  // the reason, in plain words. The other members are then empty.
  std::string ptx;       // the module, without its other kernels. The entry keeps its name.
  Assumptions assumptions;
  /// False where ptxas is left a choice of rounding that it may now make otherwise. The bits are
  /// then mostly the same still, but only a comparison of outputs can tell.
  bool same_bits = true;

  explicit operator bool() const { return declined.empty(); }
};

// These throw InputError where the text is no PTX, or lacks the entry. They may run on any thread.

std::vector<std::string> entry_names(std::string_view ptx);
Facts facts(std::string_view ptx, std::string_view entry);
Rewritten rewrite(std::string_view ptx, std::string_view entry, Extent block,
                  const Options& options);

}  // namespace varitune::ptx
