// Makes blocks persistent: each real block does the work of several along x, one after another. A
// GPU starts blocks at a fixed rate, which bounds a kernel whose blocks are small and brief.
//
// Conditions: a thread that is done now waits for the next turn, where it would have exited, so no
// other may still be waiting for it. Hence all threads of a block agree on whether they come to a
// barrier, and all lanes of a warp on whether they come to a warp operation.
#include <fmt/format.h>

#include "launch/ptx/analysis/dependence.hpp"
#include "launch/ptx/analysis/warps.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

/// 1 where the threads of a block may get different results.
Marks marks_of_threads(const Flow& flow, std::size_t at, const Dependence& known) {
  const Statement& statement = flow.function.body[at];
  if (flow.effects[at] == Effect::barrier) return 0;
  bool differs = flow.effects[at] == Effect::warp || is_own_to_thread(statement);
  Statement::each_leaf(statement, [&](const Operand& leaf) {
    differs |= leaf.kind == Operand::special &&
               (leaf.text.starts_with("%tid") || leaf.text.starts_with("%lane"));
  });
  return differs ? 1 : known.of_inputs(at);
}

void require_agreement(const Function& entry, Extent real_block) {
  const Flow flow(entry);
  const Dependence threads(flow, true, std::bind_front(marks_of_threads, std::cref(flow)));
  const std::vector<bool> lanes = find_lane_branches(flow, real_block);
  const std::vector<bool> is_of_warp = find_warp_statements(entry);
  for (int block = 0; block < flow.exit(); ++block) {
    if (threads.of_branch(block) == 0) continue;
    if (flow.any_in(flow.controlled_by(block), [&](std::size_t at) {
          return flow.effects[at] == Effect::barrier || (lanes[block] && is_of_warp[at]);
        }))
      throw Declined(fmt::format("its threads may part at {}, and some then wait for the others",
                                 place_of(entry.body[flow.blocks[block].end - 1])));
  }
}

}  // namespace

void make_persistent(Kernel& kernel, Extent real_block) {
  Function& entry = kernel.entry;
  require_agreement(entry, real_block);
  const std::string grid_x = append_parameter(entry, 4), turn = entry.add_label();
  append_parameter(entry, 4);

  Code start(entry);
  const Operand grid = start.compute(".b32", "ld.param.u32", {memory_at(symbol(grid_x))});
  const Operand step = start.compute(".b32", "mov.u32", {special("%nctaid.x")});
  const Operand block = start.compute(".b32", "mov.u32", {special("%ctaid.x")});
  start.label(turn);
  start.no_unrolling();
  replace_special(entry, "%ctaid.x", block);
  replace_special(entry, "%nctaid.x", grid);
  start.prepend();

  Code end(entry);
  end.add("bar.warp.sync", {number(-1)});
  if (facts_of(kernel).shared_memory) end.add("barrier.sync", {number(0)});
  end.add("add.u32", {block, block, step});
  end.jump(turn, end.compute(".pred", "setp.lt.u32", {block, grid}));
  end.label(entry.add_label());
  entry.body.insert(entry.body.end() - 1, end.statements.begin(), end.statements.end());
}

}  // namespace varitune::ptx
