// Lock-step coarsening: one real thread runs several of the author's, an instruction at a time.
//
// An instruction is written once for each value that it can have among those copies. So what they
// have in common, such as a loop's counter, a barrier or one factor of a matrix product, is done
// once. That is one of the orders in which the author's threads could have run. At a branch that
// depends on the copy, the code tests whether they agree, and otherwise leaves for a cold path.
//
// Conditions, beside those of `map_threads`: a warp operation that a copy may reach alone must be
// reached by whole warps, or lanes that are at different copies would meet in it.
#include <fmt/format.h>

#include "launch/ptx/analysis/warps.hpp"
#include "launch/ptx/rewrites/copies.hpp"

namespace varitune::ptx {
namespace {

constexpr std::size_t most_copies = 64, most_statements = 60'000, most_local_bytes = 64 << 10;

/// Gives each copy its own part of every local array.
void widen_local_arrays(Function& entry, const Geometry& geometry) {
  const std::size_t copies = std::size_t{geometry.coarsen_x} * geometry.coarsen_y;
  std::vector<Variable> locals;
  std::erase_if(entry.declarations, [&](const Statement& declaration) {
    if (declaration.variables[0].space != ".local") return false;
    locals.insert(locals.end(), declaration.variables.begin(), declaration.variables.end());
    return true;
  });
  Code code(entry);
  for (const Variable& local : locals) {
    const std::size_t alignment = std::max<std::size_t>(local.alignment, 16);
    if (local.bytes == 0 || std::max(local.bytes, alignment) > most_local_bytes / copies)
      throw Declined("its local arrays are too large to give each copy its own");
    const auto stride =
        static_cast<std::int64_t>((local.bytes + alignment - 1) / alignment * alignment);
    Operand own =
        code.compute(".b64", "mov.u64", {symbol(declare_local(entry, stride * copies, alignment))});
    const auto step = [&](const char* copy, std::int64_t bytes) {
      const Operand index = code.compute(".b32", "mov.u32", {special(copy)});
      own = code.compute(".b64", "mad.wide.u32", {index, number(bytes), own});
    };
    if (geometry.coarsen_x > 1) step(copy_x, stride);
    if (geometry.coarsen_y > 1) step(copy_y, stride * geometry.coarsen_x);
    for (Statement& statement : entry.body) {
      Statement::each_leaf(statement, [&](Operand& leaf) {
        if (leaf.kind != Operand::symbol || leaf.text != local.name) return;
        if (address_of(statement) != &leaf &&
            (leaf.offset != 0 || type_bytes(statement.type()) != 8))
          throw Declined(fmt::format("{} takes the address of a local array in an unusual way",
                                     place_of(statement)));
        leaf = {.kind = Operand::reg, .id = own.id, .offset = leaf.offset};
      });
    }
  }
  code.prepend();
}

/// `bar` promises that a warp arrives as one, and `barrier` does not.
void let_lanes_arrive_apart(Kernel& kernel, const Flow& flow) {
  if (kernel.module.target < 70)
    throw Declined("its threads may part before a barrier, which needs PTX for sm_70 or later");
  for (std::size_t at = 0; at < flow.effects.size(); ++at) {
    if (flow.effects[at] != Effect::barrier) continue;
    std::string& opcode = kernel.entry.body[at].text;
    opcode.replace(0, opcode.find('.'), "barrier");
    if (const auto found = opcode.find(".aligned"); found != std::string::npos)
      opcode.erase(found, std::string_view(".aligned").size());
  }
}

class LockStep {
 public:
  LockStep(Kernel& kernel, const Flow& flow, const Geometry& geometry)
      : entry_(kernel.entry),
        flow_(flow),
        copies_(entry_, flow, geometry),
        hot_(entry_),
        cold_(entry_) {
    for (int block = 0; block < flow.exit(); ++block) {
      if (copies_.dependence.of_branch(block) != 0 && controls_barrier(block))
        before_barriers_[block] = entry_.add_label();
    }
  }

  bool controls_barrier(int block) const {
    return flow_.blocks[block].forks() && flow_.holds(flow_.controlled_by(block), Effect::barrier);
  }
  bool takes_turns() const { return !before_barriers_.empty(); }

  void check_warps(const std::vector<bool>& lanes_part) const {
    const std::vector<bool> in_warp = find_warp_statements(entry_);
    if (std::ranges::none_of(in_warp, std::identity())) return;
    const auto has_warp_statement = [&](int block, int stop) {
      return flow_.any_in(flow_.between(block, stop), [&](std::size_t at) { return in_warp[at]; });
    };
    bool reached_alone = false;
    for (int block = 0; block < flow_.exit() && !reached_alone; ++block) {
      const int stop = before_barriers_.contains(block) ? flow_.exit() : flow_.blocks[block].join;
      reached_alone = copies_.dependence.of_branch(block) != 0 && has_warp_statement(block, stop);
    }
    for (int block = 0; block < flow_.exit() && reached_alone; ++block) {
      if (lanes_part[block] &&
          (has_warp_statement(block, flow_.blocks[block].join) || controls_barrier(block)))
        throw Declined(
            fmt::format("the lanes of a warp may part at {}, and they work together after it",
                        place_of(entry_.body[flow_.blocks[block].end - 1])));
    }
  }

  void run() {
    for (const Block& block : flow_.blocks) {
      const Statement& first = entry_.body[block.first];
      labels_.push_back(first.kind == Statement::label ? first.text : entry_.add_label());
    }
    for (int block = 0; block <= flow_.exit(); ++block) {
      hot_.label(labels_[block]);
      for (std::size_t at = flow_.blocks[block].first; at < flow_.blocks[block].end;) {
        at = add_statement(at);
        if (hot_.statements.size() + cold_.statements.size() > most_statements)
          throw Declined("that many copies of it would take too long to compile");
      }
    }
    if (takes_turns()) add_barrier_path(cold_, copies_, before_barriers_);
    entry_.body = std::move(hot_.statements);
    cold_.put_aside();
  }

 private:
  /// Returns the index of the next statement to add.
  std::size_t add_statement(std::size_t at) {
    const Statement& statement = entry_.body[at];
    std::size_t end = at + 1;
    if (statement.kind == Statement::label) return end;
    if (flow_.effects[at] == Effect::branch && copies_.of_statement(at) != 0) {
      add_branch(at);
    } else if (flow_.effects[at] == Effect::barrier && statement.has(".red")) {
      add_voting_barrier(at);
    } else {
      while (statement.sequenced && entry_.body[end].sequenced) ++end;
      for (const int copy : copies_.distinct(copies_.of_statement(at))) {
        for (std::size_t i = at; i < end; ++i) hot_.add(copies_.of_copy(entry_.body[i], copy));
      }
    }
    return end;
  }

  /// The predicate of all copies, joined by "and.pred" or "or.pred".
  Operand combine(const char* opcode, const Operand& predicate) {
    std::optional<Operand> combined;
    for (const int copy : copies_.distinct(copies_.dependence.of(predicate))) {
      Operand own = copies_.of_copy(predicate, copy);
      if (own.negated) own = hot_.compute(".pred", "not.pred", {negated(own)});
      combined = combined ? hot_.compute(".pred", opcode, {*combined, own}) : own;
    }
    return *combined;
  }

  void add_branch(std::size_t at) {
    const Statement& branch = entry_.body[at];
    const int block = flow_.block_of[at];
    const auto turns = before_barriers_.find(block);
    const std::string cold = turns != before_barriers_.end() ? turns->second : entry_.add_label();
    const Operand all = combine("and.pred", *branch.guard), any = combine("or.pred", *branch.guard);
    hot_.jump(cold, hot_.compute(".pred", "xor.pred", {all, any}));
    hot_.jump(branch.operands[0].text, all);
    if (turns != before_barriers_.end()) return;
    cold_.label(cold);
    add_cold_path(cold_, copies_, block, labels_[flow_.blocks[block].join]);
  }

  void add_voting_barrier(std::size_t at) {
    const Statement& barrier = entry_.body[at];
    const Operand& vote = barrier.operands[2];
    std::optional<Operand> result;
    if (barrier.has(".popc")) {
      for (int copy = 0; copy < copies_.count(); ++copy) {
        const Operand count =
            hot_.compute(".b32", barrier.text, {number(0), copies_.of_copy(vote, copy)});
        result = result ? hot_.compute(".b32", "add.u32", {*result, count}) : count;
      }
    } else {
      const Operand combined = combine(barrier.has(".and") ? "and.pred" : "or.pred", vote);
      result = hot_.compute(".pred", barrier.text, {number(0), combined});
    }
    if (barrier.operands[0].kind != Operand::reg) return;
    for (const int copy : copies_.distinct(copies_.of_statement(at))) {
      hot_.move(copies_.of_copy(barrier.operands[0], copy), *result);
    }
  }

  Function& entry_;
  const Flow& flow_;
  Copies copies_;
  Code hot_, cold_;
  std::vector<std::string> labels_;             // for each block
  std::map<int, std::string> before_barriers_;  // where each such branch enters the barrier path
};

}  // namespace

bool coarsen(Kernel& kernel, Extent real_block, const Geometry& geometry) {
  const std::uint64_t copies = std::uint64_t{geometry.coarsen_x} * geometry.coarsen_y;
  if (copies > most_copies)
    throw Declined(fmt::format("a thread runs at most {} copies", most_copies));
  if (copies > 1) {
    for (const Register& declared : kernel.entry.registers) {
      if (plain_type(declared).empty())
        throw Declined(fmt::format("it has a register of the unusual type {}", declared.type));
    }
    widen_local_arrays(kernel.entry, geometry);
  }
  const Flow flow(kernel.entry);
  LockStep lock_step(kernel, flow, geometry);
  const std::vector<bool> lanes_part = find_lane_branches(flow, real_block);
  lock_step.check_warps(lanes_part);
  // A swap alone can also put threads in one warp that part before a barrier.
  bool apart = lock_step.takes_turns();
  const bool has_barriers = std::ranges::count(flow.effects, Effect::barrier) > 0;
  for (int block = 0; has_barriers && !apart && block < flow.exit(); ++block) {
    apart = lanes_part[block] && lock_step.controls_barrier(block);
  }
  if (apart) let_lanes_arrive_apart(kernel, flow);
  if (copies > 1) lock_step.run();
  return apart;
}

// PTX lets the lanes of a warp wait at different barrier instructions. On an H100 they then fall
// out of step in some kernels whose other lanes return, with every ptxas and optimisation level
// that was tried. They do not once the warp has met on both sides of each barrier.
void gather_at_barriers(Function& entry) {
  Code code(entry);
  for (Statement& statement : entry.body) {
    const bool is_barrier = effect_of(statement) == Effect::barrier;
    const std::optional<Operand> guard = statement.guard;
    if (is_barrier) code.add("bar.warp.sync", {number(-1)}, guard);
    code.add(std::move(statement));
    if (is_barrier) code.add("bar.warp.sync", {number(-1)}, guard);
  }
  entry.body = std::move(code.statements);
}

}  // namespace varitune::ptx
