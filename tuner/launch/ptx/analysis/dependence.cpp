#include "launch/ptx/analysis/dependence.hpp"

#include <deque>
#include <numeric>

namespace varitune::ptx {

Dependence::Dependence(const Flow& flow, bool through_branches, const Rule& rule)
    : flow_(flow), marks_(flow.readers.size()), branches_(flow.blocks.size()) {
  std::deque<std::size_t> pending(flow.effects.size());
  std::iota(pending.begin(), pending.end(), 0);
  std::vector<bool> is_pending(pending.size(), true);
  const auto mark = [&](RegisterId id, Marks marks) {
    if ((marks & ~marks_[id]) == 0) return;
    marks_[id] |= marks;
    for (const auto* users : {&flow.readers[id], &flow.writers[id]}) {
      for (const std::size_t at : *users) {
        if (!is_pending[at]) pending.push_back(at);
        is_pending[at] = true;
      }
    }
  };
  while (!pending.empty()) {
    const std::size_t at = pending.front();
    pending.pop_front();
    is_pending[at] = false;
    const int block = flow.block_of[at];
    const bool forks = flow.effects[at] == Effect::branch && flow.blocks[block].forks();
    if (!forks && flow.writes[at].empty()) continue;
    const Marks marks = rule(at, *this);
    for (const RegisterId id : flow.writes[at]) mark(id, marks);
    if (!forks || (marks & ~branches_[block]) == 0) continue;
    branches_[block] |= marks;
    const Block& join = flow.blocks[flow.blocks[block].join];
    if (!through_branches || join.live_in.empty()) continue;
    for (const RegisterId id : flow.written_in(flow.controlled_by(block))) {
      if (join.is_live_in(id)) mark(id, marks);
    }
  }
}

Marks Dependence::of(const Operand& operand) const {
  Marks marks = 0;
  Operand::each_leaf(operand, [&](const Operand& leaf) {
    if (leaf.kind == Operand::reg) marks |= marks_[leaf.id];
  });
  return marks;
}

Marks Dependence::of_all(const std::vector<RegisterId>& ids) const {
  Marks marks = 0;
  for (const RegisterId id : ids) marks |= marks_[id];
  return marks;
}

}  // namespace varitune::ptx
