#include "launch/ptx/analysis/flow.hpp"

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace varitune::ptx {
namespace {

using Edges = std::vector<int> Block::*;

/// The blocks that `edges` lead to from `root`, each after all that a depth-first search finds
/// through it.
std::vector<int> post_order(const std::vector<Block>& blocks, int root, Edges edges) {
  std::vector<int> order;
  std::vector<bool> seen(blocks.size());
  std::vector<std::pair<int, std::size_t>> stack{{root, 0}};
  seen[root] = true;
  while (!stack.empty()) {
    const int block = stack.back().first;
    const std::vector<int>& next = blocks[block].*edges;
    if (stack.back().second == next.size()) {
      order.push_back(block);
      stack.pop_back();
    } else if (const int to = next[stack.back().second++]; !seen[to]) {
      seen[to] = true;
      stack.emplace_back(to, 0);
    }
  }
  return order;
}

/// Each block's place in an order, or -1.
std::vector<int> ranks_in(const std::vector<int>& order, std::size_t count) {
  std::vector<int> rank(count, -1);
  for (std::size_t i = 0; i < order.size(); ++i) rank[order[i]] = static_cast<int>(i);
  return rank;
}

/// The blocks in `pending` and all that `edges` lead to from them, without `stop`. Sorted.
std::vector<int> reachable(const std::vector<Block>& blocks, std::vector<int> pending, Edges edges,
                           int stop) {
  std::unordered_set<int> seen{stop};
  std::vector<int> found;
  while (!pending.empty()) {
    const int block = pending.back();
    pending.pop_back();
    if (!seen.insert(block).second) continue;
    found.push_back(block);
    pending.insert(pending.end(), (blocks[block].*edges).begin(), (blocks[block].*edges).end());
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace

Flow::Flow(const Function& analysed) : function(analysed) {
  find_operands();
  find_blocks();
  find_joins();
  find_loops();
  find_liveness();
}

void Flow::find_operands() {
  const std::size_t count = function.body.size();
  reads.resize(count);
  writes.resize(count);
  readers.resize(function.registers.size());
  writers.resize(function.registers.size());
  for (std::size_t at = 0; at < count; ++at) {
    const Statement& statement = function.body[at];
    effects.push_back(effect_of(statement));
    const auto note = [&](const Operand& operand, bool is_result) {
      Operand::each_leaf(operand, [&](const Operand& leaf) {
        if (leaf.kind != Operand::reg) return;
        (is_result ? writes : reads)[at].push_back(leaf.id);
        (is_result ? writers : readers)[leaf.id].push_back(at);
      });
    };
    if (statement.guard) note(*statement.guard, false);
    for (std::size_t i = 0; i < statement.operands.size(); ++i) {
      note(statement.operands[i], i == 0 && has_result(statement, effects[at]));
    }
  }
}

void Flow::find_blocks() {
  std::unordered_map<std::string_view, int> labelled;
  for (std::size_t at = 0; at < function.body.size(); ++at) {
    const bool is_label = function.body[at].kind == Statement::label;
    if (at == 0 || is_label || effects[at - 1] == Effect::branch) blocks.push_back({.first = at});
    blocks.back().end = at + 1;
    block_of.push_back(exit());
    if (is_label) labelled[function.body[at].text] = exit();
  }
  for (int block = 0; block < exit(); ++block) {
    const Statement& last = function.body[blocks[block].end - 1];
    const bool branches = effects[blocks[block].end - 1] == Effect::branch;
    std::vector<int>& successors = blocks[block].successors;
    if (!branches || last.guard) successors.push_back(block + 1);
    if (branches) successors.push_back(labelled.at(last.operands[0].text));
    for (const int next : successors) blocks[next].predecessors.push_back(block);
  }
}

// Cooper, Harvey and Kennedy's dominators, on the reversed graph.
void Flow::find_joins() {
  const std::vector<int> order = post_order(blocks, exit(), &Block::predecessors);
  const std::vector<int> rank = ranks_in(order, blocks.size());
  std::vector<int> join(blocks.size(), -1);
  join[exit()] = exit();
  const auto meet = [&](int a, int b) {
    while (a != b) {
      int& lower = rank[a] < rank[b] ? a : b;
      lower = join[lower];
    }
    return a;
  };
  for (bool changed = true; changed;) {
    changed = false;
    for (auto block = order.rbegin() + 1; block != order.rend(); ++block) {
      int found = -1;
      for (const int next : blocks[*block].successors) {
        if (join[next] >= 0) found = found < 0 ? next : meet(found, next);
      }
      changed |= std::exchange(join[*block], found) != found;
    }
  }
  for (int block = 0; block <= exit(); ++block) {
    blocks[block].join = join[block] < 0 ? exit() : join[block];
  }
}

void Flow::find_loops() {
  const std::vector<int> order = post_order(blocks, 0, &Block::successors);
  const std::vector<int> rank = ranks_in(order, blocks.size());
  std::map<int, std::vector<int>> latches;
  for (const int block : order) {
    for (const int next : blocks[block].successors) {
      if (rank[next] >= rank[block]) latches[next].push_back(block);
    }
  }
  for (const auto& [header, sources] : latches) {
    Loop loop{header, reachable(blocks, sources, &Block::predecessors, header)};
    loop.natural = !loop.contains(0);
    loop.blocks.insert(std::ranges::lower_bound(loop.blocks, header), header);
    for (const int block : loop.blocks) ++blocks[block].loop_depth;
    loops.push_back(std::move(loop));
  }
}

// Walks back from each register's readers, so the cost is that of the answer.
void Flow::find_liveness() {
  std::vector<RegisterId> killed(blocks.size(), -1), live(blocks.size(), -1);
  std::vector<std::size_t> first_kill(blocks.size());
  std::vector<int> pending;
  for (RegisterId id = 0; id < static_cast<RegisterId>(readers.size()); ++id) {
    for (const std::size_t at : writers[id]) {
      if (function.body[at].guard || killed[block_of[at]] == id) continue;
      killed[block_of[at]] = id;
      first_kill[block_of[at]] = at;
    }
    for (const std::size_t at : readers[id]) {
      const int block = block_of[at];
      if (killed[block] != id || at <= first_kill[block]) pending.push_back(block);
    }
    while (!pending.empty()) {
      const int block = pending.back();
      pending.pop_back();
      if (std::exchange(live[block], id) == id) continue;
      blocks[block].live_in.push_back(id);
      for (const int before : blocks[block].predecessors) {
        if (killed[before] != id) pending.push_back(before);
      }
    }
  }
}

std::vector<int> Flow::between(int block, int stop) const {
  return reachable(blocks, blocks[block].successors, &Block::successors, stop);
}

bool Flow::is_live_out(int block, RegisterId id) const {
  return std::ranges::any_of(blocks[block].successors,
                             [&](int next) { return blocks[next].is_live_in(id); });
}

std::vector<RegisterId> Flow::live_before(std::size_t statement) const {
  const Block& block = blocks[block_of[statement]];
  std::set<RegisterId> live;
  for (const int next : block.successors) {
    live.insert(blocks[next].live_in.begin(), blocks[next].live_in.end());
  }
  for (std::size_t at = block.end; at-- > statement;) {
    for (const RegisterId id : writes[at]) {
      if (!function.body[at].guard) live.erase(id);
    }
    live.insert(reads[at].begin(), reads[at].end());
  }
  return {live.begin(), live.end()};
}

std::vector<RegisterId> Flow::written_in(const std::vector<int>& region) const {
  std::vector<RegisterId> written;
  for (const int block : region) {
    for (std::size_t at = blocks[block].first; at < blocks[block].end; ++at) {
      written.insert(written.end(), writes[at].begin(), writes[at].end());
    }
  }
  std::ranges::sort(written);
  written.erase(std::unique(written.begin(), written.end()), written.end());
  return written;
}

const Statement* Flow::definition(const Operand& operand) const {
  if (operand.kind != Operand::reg || writers[operand.id].size() != 1) return nullptr;
  const Statement& writer = function.body[writers[operand.id][0]];
  return writer.guard || writer.operands[0].kind != Operand::reg ? nullptr : &writer;
}

std::optional<std::int64_t> Flow::constant(const Operand& operand) const {
  const Operand* value = &operand;
  for (int moves = 0; moves < 8 && value->offset == 0; ++moves) {
    if (value->kind == Operand::immediate) return parse_integer(value->text);
    const Statement* writer = definition(*value);
    if (writer == nullptr || writer->name() != "mov" || writer->operands.size() != 2) break;
    value = &writer->operands[1];
  }
  return std::nullopt;
}

}  // namespace varitune::ptx
