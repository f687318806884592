// What a rewrite of one kernel is asked to do, what it then assumes, and how the result is
// launched. launch/ptx/ does the rewriting. This header needs no library, so that code which only
// launches can include it alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace varitune::ptx {

struct Extent {
  std::uint32_t x = 1, y = 1, z = 1;
  bool operator==(const Extent&) const = default;
};

struct Launch {
  Extent grid, block;
  bool operator==(const Launch&) const = default;
};

/// How the author's threads are laid on real ones. The swap comes first, so x in the other members
/// is always the axis along which a real warp's lanes lie. The z axis stays as it is.
struct Geometry {
  bool swap = false;
  /// The new block, which re-maps the whole grid. With zeros, each real block does the work of one
  /// of the author's, and shrinks by the coarsening: only that suits threads that work together.
  std::uint32_t block_x = 0, block_y = 0;
  /// How many of the author's threads each real thread runs, in lock-step.
  std::uint32_t coarsen_x = 1, coarsen_y = 1;
  /// Whether those threads are neighbours. Otherwise they lie one real block's width apart.
  bool adjacent_x = false, adjacent_y = false;
  /// How many of the author's blocks along x each real block runs, one after another. It has to be
  /// 1 where the grid is re-mapped.
  std::uint32_t turns = 1;

  constexpr bool remaps() const { return block_x != 0 || block_y != 0; }
  /// Whether the kernel takes two more arguments after its own: the author's `grid.x` and `grid.y`,
  /// each a `std::uint32_t`. No other rewrite changes the arguments.
  constexpr bool takes_grid() const { return remaps() || turns != 1; }
  constexpr bool changes() const {
    return swap || takes_grid() || coarsen_x != 1 || coarsen_y != 1;
  }
  bool operator==(const Geometry&) const = default;
};

/// The launch that does the work of the author's. Nothing where CUDA allows no such launch, and
/// then the author's kernel has to run. Dynamic shared memory stays as the author gave it.
constexpr std::optional<Launch> rewritten_launch(const Launch& author, const Geometry& geometry) {
  if (!geometry.changes()) return author;
  const auto oriented = [&](Extent e) { return geometry.swap ? Extent{e.y, e.x, e.z} : e; };
  const Extent grid = oriented(author.grid), block = oriented(author.block);
  if (geometry.coarsen_x == 0 || geometry.coarsen_y == 0 || geometry.turns == 0 ||
      (geometry.remaps() && geometry.turns > 1))
    return std::nullopt;
  Launch real = author;
  if (geometry.remaps()) {
    // Zero where a thread's index along the axis would not fit 31 bits.
    const auto blocks = [](std::uint64_t threads, std::uint64_t tile) -> std::uint32_t {
      constexpr std::uint64_t limit = std::uint64_t{1} << 31;
      if (tile == 0 || tile > limit || threads > limit - tile) return 0;
      return static_cast<std::uint32_t>((threads + tile - 1) / tile);
    };
    using Wide = std::uint64_t;
    real.block = {geometry.block_x, geometry.block_y, block.z};
    real.grid.x = blocks(Wide{grid.x} * block.x, Wide{geometry.block_x} * geometry.coarsen_x);
    real.grid.y = blocks(Wide{grid.y} * block.y, Wide{geometry.block_y} * geometry.coarsen_y);
  } else {
    if (block.x % geometry.coarsen_x != 0 || block.y % geometry.coarsen_y != 0) return std::nullopt;
    real.block = {block.x / geometry.coarsen_x, block.y / geometry.coarsen_y, block.z};
    real.grid.x = author.grid.x / geometry.turns + (author.grid.x % geometry.turns != 0 ? 1 : 0);
  }
  const Extent& b = real.block;
  if (b.x > 1024 || b.y > 1024 || b.z > 64 || b.x * b.y * b.z > 1024 || b.x * b.y * b.z == 0)
    return std::nullopt;
  if (real.grid.x == 0 || real.grid.y == 0 || real.grid.y > 65535) return std::nullopt;
  return real;
}

/// Some bytes of a kernel's parameter: all of a scalar or a pointer, or a member of a struct.
struct Field {
  std::size_t parameter = 0, offset = 0, bytes = 0;
  auto operator<=>(const Field&) const = default;
};

/// The value of a field of at most 8 bytes.
struct Constant {
  Field field;
  std::uint64_t bits = 0;
  bool operator==(const Constant&) const = default;
};

enum class LoadHint { none, no_allocate, evict_last, prefetch_128, prefetch_256 };
enum class StoreHint { none, streaming, l2_only };

struct Options {
  Geometry geometry;
  std::vector<Constant> constants;
  std::optional<Extent> fixed_grid;  // the author's grid as a constant. The block always is one.
  /// No buffer that is written overlaps another. Loads then take the read-only path and may pass
  /// stores, and a sum that a loop keeps in memory stays in a register.
  bool separate = false;
  std::vector<Field> aligned;  // pointers that 16 divides, so that accesses can be merged
  std::uint32_t unroll = 0;    // with 0, the compiler chooses
  std::uint32_t pad = 0;       // bytes after each row of a shared array that has bank conflicts
  LoadHint load_hint = LoadHint::none;
  StoreHint store_hint = StoreHint::none;
  /// Launch bounds: the real blocks that should fit one multiprocessor. With 1, ptxas may use all
  /// the registers that it likes. With 0, it chooses.
  std::uint32_t resident_blocks = 0;
  bool tables = false;       // a local array of constants becomes one that all threads share
  bool approximate = false;  // divisions and roots of floats. It alone changes the rounding.

  /// Whether the kernel is optimised again, which costs a second compile.
  bool uses_wrapper() const {
    return !constants.empty() || fixed_grid || separate || !aligned.empty() || unroll + pad > 0;
  }
};

/// Two pointers whose buffers must not overlap. It holds where either is no pointer at all.
struct SeparatePair {
  Field first, second;
  auto operator<=>(const SeparatePair&) const = default;
};

/// What has to hold of the author's launch, beside `rewritten_launch` giving an answer.
struct Assumptions {
  Extent block;
  std::optional<Extent> grid;
  std::vector<Constant> equal;  // only those of the options' constants that the kernel reads
  std::vector<SeparatePair> separate;
  std::vector<Field> aligned;
};

/// What ptx::with_fence has to know of a launch.
struct Fence {
  std::size_t ranges = 0;     // of global memory
  std::uint64_t threads = 0;  // the most in a block
};

}  // namespace varitune::ptx
