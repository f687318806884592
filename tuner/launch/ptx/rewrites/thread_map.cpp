// Lays the author's threads on real ones. A prologue works out the indices that the author's thread
// would have had, and the kernel reads those in place of the real ones.
//
// Conditions: threads that share barriers or memory keep their block, and those that depend on
// their warp keep that. Barriers are those of the whole block, and lie in the kernel itself.
// Assumption: the author's block.
#include <fmt/format.h>

#include <array>

#include "core/support/text.hpp"
#include "launch/ptx/analysis/warps.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

/// Whether each copy of a real warp is one of the author's warps, lane for lane.
bool keeps_warps(Extent block, Extent real, const Geometry& geometry) {
  if (geometry.swap) return false;
  if (geometry.remaps() && (block.x % 32 != 0 || real.x % 32 != 0)) return false;
  if (geometry.coarsen_x > 1) return !geometry.adjacent_x && real.x % 32 == 0;
  return block.x % 32 == 0 || geometry.coarsen_y == 1 ||
         (!geometry.adjacent_y && real.x * real.y % 32 == 0);
}

void check_mapping(const Kernel& kernel, Extent block, Extent real, const Geometry& geometry) {
  const Facts facts = facts_of(kernel);
  if (geometry.remaps() && facts.needs_whole_blocks())
    throw Declined(
        fmt::format("its threads work together through {}, so its blocks must stay whole",
                    facts.barriers ? "barriers" : "shared memory"));
  if (facts.warp_operations && !keeps_warps(block, real, geometry))
    throw Declined("its threads work together through their warps, which this would break up");
  for (const Function& callee : kernel.callees) {
    const auto is_barrier = [](const Statement& s) { return effect_of(s) == Effect::barrier; };
    if (depends_on_warps(callee) || std::ranges::any_of(callee.body, is_barrier))
      throw Declined(fmt::format("it calls {}, which works with other threads", callee.name));
    for (const char* name : {"%tid", "%ntid", "%ctaid", "%nctaid"}) {
      if (reads_special(callee, name))
        throw Declined(fmt::format("it calls {}, which reads {} itself", callee.name, name));
    }
  }
  const Flow flow(kernel.entry);
  for (std::size_t at = 0; at < flow.effects.size(); ++at) {
    if (flow.effects[at] != Effect::barrier) continue;
    const Statement& barrier = kernel.entry.body[at];
    const bool reduces = barrier.has(".red");
    if (barrier.has(".arrive") || barrier.operands.size() != (reduces ? 3U : 1U) ||
        flow.constant(barrier.operands[reduces ? 1 : 0]) != 0)
      throw Declined(fmt::format("the barrier at {} is a named one", place_of(barrier)));
  }
}

/// Finds the instructions that compute `ctaid * ntid + tid` along one axis, however they spell it.
/// Reading that index directly spares its division into a block and a thread.
std::vector<std::size_t> find_global_indices(const Flow& flow, const std::string& axis,
                                             std::uint32_t block_size) {
  // No term is negative, so no step on the way to an index of 31 bits can have overflowed.
  struct Sum {
    std::int64_t blocks = 0, threads = 0, ones = 0;
  };
  constexpr std::int64_t limit = std::int64_t{1} << 30;
  std::vector<std::optional<Sum>> sums(flow.readers.size());
  const auto of = [&](const Operand& operand) -> std::optional<Sum> {
    if (operand.offset != 0) return std::nullopt;
    if (operand.kind == Operand::reg) return sums[operand.id];
    if (operand.text == "%ctaid" + axis) return Sum{.blocks = 1};
    if (operand.text == "%tid" + axis) return Sum{.threads = 1};
    const auto value = flow.constant(operand);
    return value >= 0 && value < limit ? std::optional(Sum{.ones = *value}) : std::nullopt;
  };
  const auto multiply_add = [](auto a, auto b, auto c) -> std::optional<Sum> {
    if (!a || !b || !c) return std::nullopt;
    if (b->blocks + b->threads != 0) std::swap(a, b);
    const Sum sum{a->blocks * b->ones + c->blocks, a->threads * b->ones + c->threads,
                  a->ones * b->ones + c->ones};
    if (b->blocks + b->threads != 0 || std::max({sum.blocks, sum.threads, sum.ones}) >= limit)
      return std::nullopt;
    return sum;
  };
  const std::optional<Sum> zero = Sum{}, one = Sum{.ones = 1};
  std::vector<std::size_t> found;
  for (std::size_t at = 0; at < flow.effects.size(); ++at) {
    const Statement& statement = flow.function.body[at];
    const std::vector<Operand>& in = statement.operands;
    if (in.size() < 2 || flow.definition(in[0]) != &statement || !is_integer_arithmetic(statement))
      continue;
    const std::string_view name = statement.name();
    std::optional<Sum>& sum = sums[in[0].id];
    if (is_among(name, "mov cvt")) sum = of(in[1]);
    if (in.size() < 3) continue;
    if (name == "add") sum = multiply_add(of(in[1]), one, of(in[2]));
    if (name == "mul") sum = multiply_add(of(in[1]), of(in[2]), zero);
    if (name == "mad") sum = multiply_add(of(in[1]), of(in[2]), of(in.back()));
    if (const auto bits = flow.constant(in[2]); name == "shl" && bits >= 0 && bits < 30)
      sum = multiply_add(of(in[1]), std::optional(Sum{.ones = 1 << *bits}), zero);
    if (sum && sum->blocks == block_size && sum->threads == 1 && sum->ones == 0)
      found.push_back(at);
  }
  return found;
}

/// A real axis, and the author's axis that is laid on it.
struct Axis {
  std::string real, author;  // ".x" or ".y"
  std::uint32_t real_block, author_block, copies;
  bool adjacent;
  const char* copy;
  std::optional<std::uint32_t> author_grid;
};

class Prologue {
 public:
  explicit Prologue(Function& entry) : entry_(entry), code_(entry) {}

  void map_within_block(const Axis& axis) {
    values_.emplace_back("%tid" + axis.author, add_copy(axis, first_in_block(axis)));
  }

  void map_across_grid(const Axis& axis, const std::string& grid_parameter) {
    const std::uint32_t tile = axis.real_block * axis.copies, size = axis.author_block;
    const Operand real_block = word("mov.u32", {special("%ctaid" + axis.real)});
    const Operand first = word("mad.lo.u32", {real_block, number(tile), first_in_block(axis)});
    const Operand index = add_copy(axis, first);
    // Where all copies have the same thread or block, it comes from the first so that they share
    // it.
    const bool same_thread = size == 1 || (!axis.adjacent && axis.real_block % size == 0);
    const bool same_block = size % tile == 0;
    values_.emplace_back("%tid" + axis.author,
                         word("rem.u32", {same_thread ? first : index, number(size)}));
    values_.emplace_back("%ctaid" + axis.author,
                         word("div.u32", {same_block ? first : index, number(size)}));
    const Operand grid = axis.author_grid
                             ? word("mov.u32", {number(*axis.author_grid)})
                             : word("ld.param.u32", {memory_at(symbol(grid_parameter))});
    values_.emplace_back("%nctaid" + axis.author, grid);
    if (std::uint64_t{axis.author_grid.value_or(1)} * size % tile != 0) {
      const Operand end = word("mul.lo.u32", {grid, number(size)});
      const Operand past = code_.compute(".pred", "setp.ge.u32", {index, end});
      beyond_ = beyond_ ? code_.compute(".pred", "or.pred", {*beyond_, past}) : past;
    }
    for (const std::size_t at : find_global_indices(Flow(entry_), axis.author, size)) {
      Statement& statement = entry_.body[at];
      const Operand target = statement.operands[0];
      statement.text =
          type_bytes(entry_.registers[target.id].type) == 8 ? "cvt.u64.u32" : "mov.u32";
      statement.operands = {target, index};
    }
  }

  void finish() {
    for (const auto& [name, value] : values_) replace_special(entry_, name, value);
    if (beyond_) code_.jump(exit_label(entry_), beyond_);
    code_.prepend();
  }

 private:
  Operand word(const char* opcode, std::vector<Operand> inputs) {
    return code_.compute(".b32", opcode, std::move(inputs));
  }

  Operand first_in_block(const Axis& axis) {
    const Operand thread =
        word("mov.u32", {axis.real_block == 1 ? number(0) : special("%tid" + axis.real)});
    return axis.adjacent ? word("mul.lo.u32", {thread, number(axis.copies)}) : thread;
  }

  Operand add_copy(const Axis& axis, const Operand& first) {
    if (axis.copies == 1) return first;
    const Operand copy = word("mov.u32", {special(axis.copy)});
    return word("mad.lo.u32", {copy, number(axis.adjacent ? 1 : axis.real_block), first});
  }

  Function& entry_;
  Code code_;
  std::vector<std::pair<std::string, Operand>> values_;
  std::optional<Operand> beyond_;  // whether the thread lies outside the author's grid
};

}  // namespace

void map_threads(Kernel& kernel, Extent block, Extent real_block, const Options& options) {
  const Geometry& geometry = options.geometry;
  check_mapping(kernel, block, real_block, geometry);
  std::array<Axis, 2> axes{
      Axis{".x", "", real_block.x, 0, geometry.coarsen_x, geometry.adjacent_x, copy_x},
      Axis{".y", "", real_block.y, 0, geometry.coarsen_y, geometry.adjacent_y, copy_y}};
  Prologue prologue(kernel.entry);
  // In the order of the author's axes, which is that of the added parameters.
  for (const bool is_x : {true, false}) {
    Axis& axis = axes[is_x == geometry.swap ? 1 : 0];
    axis.author = is_x ? ".x" : ".y";
    axis.author_block = is_x ? block.x : block.y;
    axis.adjacent &= axis.copies > 1;
    if (const auto& grid = options.fixed_grid) axis.author_grid = is_x ? grid->x : grid->y;
    if (geometry.remaps()) {
      prologue.map_across_grid(axis, append_parameter(kernel.entry, 4));
    } else {
      prologue.map_within_block(axis);
    }
  }
  prologue.finish();
}

}  // namespace varitune::ptx
