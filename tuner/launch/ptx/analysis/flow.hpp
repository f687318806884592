// The control flow of a function, and where its registers are written, read and live.
#pragma once

#include <algorithm>

#include "launch/ptx/analysis/instructions.hpp"

namespace varitune::ptx {

struct Block {
  std::size_t first = 0, end = 0;  // its statements
  /// After a guarded branch, the next block and then the target.
  std::vector<int> successors, predecessors;
  /// The immediate post-dominator, where all paths from here first meet. It is the exit for a block
  /// that never leads there.
  int join = 0;
  int loop_depth = 0;
  std::vector<RegisterId> live_in;  // sorted

  bool forks() const { return successors.size() == 2; }
  bool is_live_in(RegisterId id) const { return std::ranges::binary_search(live_in, id); }
};

struct Loop {
  int header = 0;
  std::vector<int> blocks;  // sorted
  /// False where it can be entered past the header. `blocks` then holds those before it too.
  bool natural = true;

  bool contains(int block) const { return std::ranges::binary_search(blocks, block); }
};

/// It needs a function in the form that `prepare_kernel` gives, whose last block is the only exit.
/// Any change to that function's body makes it stale.
class Flow {
 public:
  explicit Flow(const Function& analysed);

  /// The blocks that can run after `block` and before `stop`, in order. With the join as `stop`,
  /// those are the ones that the block's branch controls.
  std::vector<int> between(int block, int stop) const;
  std::vector<int> controlled_by(int block) const { return between(block, blocks[block].join); }
  int exit() const { return static_cast<int>(blocks.size()) - 1; }
  /// Whether `test` holds for the index of any statement in those blocks.
  template <typename Test>
  bool any_in(const std::vector<int>& region, Test test) const {
    return std::ranges::any_of(region, [&](int block) {
      for (std::size_t at = blocks[block].first; at < blocks[block].end; ++at) {
        if (test(at)) return true;
      }
      return false;
    });
  }
  bool holds(const std::vector<int>& region, Effect effect) const {
    return any_in(region, [&](std::size_t at) { return effects[at] == effect; });
  }
  bool is_live_out(int block, RegisterId id) const;
  /// The registers that are live just before a statement, sorted.
  std::vector<RegisterId> live_before(std::size_t statement) const;
  /// The registers that those blocks write, sorted.
  std::vector<RegisterId> written_in(const std::vector<int>& region) const;
  /// The instruction that alone writes an operand, and always does. Null where there is none.
  const Statement* definition(const Operand& operand) const;
  /// The value of an integer, or of a register that only ever holds one.
  std::optional<std::int64_t> constant(const Operand& operand) const;

  const Function& function;
  std::vector<Block> blocks;
  std::vector<Loop> loops;
  // For each statement:
  std::vector<int> block_of;
  std::vector<Effect> effects;
  std::vector<std::vector<RegisterId>> reads, writes;
  // For each register:
  std::vector<std::vector<std::size_t>> readers, writers;

 private:
  void find_operands();
  void find_blocks();
  void find_joins();
  void find_loops();
  void find_liveness();
};

}  // namespace varitune::ptx
