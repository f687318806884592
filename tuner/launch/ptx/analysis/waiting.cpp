#include "launch/ptx/analysis/waiting.hpp"

#include "launch/ptx/analysis/dependence.hpp"

namespace varitune::ptx {
namespace {

/// A compare-and-swap that next expects what it last found. It fails only where another thread
/// made progress, so a loop round it waits for nobody.
bool is_retry(const Flow& flow, std::size_t swap) {
  const Statement& statement = flow.function.body[swap];
  if (!statement.has(".cas") || statement.operands.size() < 4) return false;
  const Dependence found(flow, false, [&](std::size_t at, const Dependence& known) -> Marks {
    return at == swap || (flow.function.body[at].name() == "mov" && known.of_inputs(at) != 0);
  });
  return found.of(statement.operands[2]) != 0;
}

/// The statements whose results another running thread may change.
std::vector<bool> find_polls(const Flow& flow) {
  std::vector<bool> fenced(flow.blocks.size()), polls(flow.effects.size());
  for (const Loop& loop : flow.loops) {
    if (!flow.holds(loop.blocks, Effect::fence)) continue;
    for (const int block : loop.blocks) fenced[block] = true;
  }
  for (std::size_t at = 0; at < polls.size(); ++at) {
    const Statement& statement = flow.function.body[at];
    if (flow.effects[at] == Effect::atomic)
      polls[at] = statement.name() == "atom" && !is_retry(flow, at);
    if (flow.effects[at] != Effect::load) continue;
    const Space space = space_of(statement);
    polls[at] = (may_be_global(space) || space == Space::shared) &&
                (is_ordered(statement) || fenced[flow.block_of[at]]);
  }
  return polls;
}

const Statement* waiting_loop_in(const Flow& flow, const std::vector<bool>& polls,
                                 bool callees_poll) {
  const std::vector<Statement>& body = flow.function.body;
  const auto repeats = [&](std::size_t at) {
    return flow.blocks[flow.block_of[at]].loop_depth > 0;
  };
  const auto is_scratch = [&](std::size_t at, Effect effect) {
    if (flow.effects[at] != effect) return false;
    const Space space = space_of(body[at]);
    return space == Space::shared || space == Space::local || space == Space::generic;
  };
  // A thread may pass on what it polled through shared or local memory. That takes a second round.
  for (const bool through_memory : {false, true}) {
    const Dependence polled(flow, true, [&](std::size_t at, const Dependence& known) -> Marks {
      const bool source = polls[at] || (callees_poll && body[at].sequenced) ||
                          (through_memory && is_scratch(at, Effect::load));
      return (source && repeats(at)) || known.of_inputs(at) != 0;
    });
    const auto stores = [&](std::size_t at) { return is_scratch(at, Effect::store); };
    bool passed_on = false;
    for (const Loop& loop : flow.loops) {
      for (const int block : loop.blocks) {
        if (polled.of_branch(block) == 0) continue;
        const auto stays = [&](int next) { return loop.natural && loop.contains(next); };
        if (!std::ranges::all_of(flow.blocks[block].successors, stays))
          return &body[flow.blocks[block].end - 1];
        passed_on |= flow.any_in(flow.controlled_by(block), stores);
      }
      passed_on |= flow.any_in(loop.blocks, [&](std::size_t at) {
        return (stores(at) && polled.of_inputs(at) != 0) ||
               (callees_poll && flow.effects[at] == Effect::call);
      });
    }
    if (!passed_on) break;
  }
  return nullptr;
}

}  // namespace

const Statement* find_waiting_loop(const Kernel& kernel) {
  std::vector<Flow> flows;
  std::vector<std::vector<bool>> polls;
  bool any_polls = false, callees_poll = false;
  for (const Function* function : kernel.functions()) {
    polls.push_back(find_polls(flows.emplace_back(*function)));
    const bool found = std::ranges::any_of(polls.back(), std::identity());
    any_polls |= found;
    callees_poll |= found && function != &kernel.entry;
  }
  for (std::size_t i = 0; any_polls && i < flows.size(); ++i) {
    if (const Statement* branch = waiting_loop_in(flows[i], polls[i], callees_poll)) return branch;
  }
  return nullptr;
}

}  // namespace varitune::ptx
