// Keeps in a register what a loop keeps at one global address, and stores it when the loop ends.
//
// Conditions: the address does not change in the loop. The loop neither calls nor synchronises, so
// no other thread may look at the address meanwhile. Its other accesses go through other known
// pointers, or lie at other fixed offsets from the same register.
// Assumption: the buffers of those other pointers do not overlap this one.
#include <map>

#include "launch/ptx/analysis/origins.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

/// An address that one loop can keep in a register.
struct Cell {
  Operand base;
  std::size_t bytes = 0;
  std::vector<std::size_t> accesses;
  bool loaded = false;
  Marks own = 0, others = 0;
};

bool may_synchronise(const Flow& flow, std::size_t at) {
  const Effect effect = flow.effects[at];
  return effect == Effect::call || effect == Effect::atomic || effect == Effect::fence ||
         effect == Effect::barrier || effect == Effect::warp ||
         (is_access(effect) && is_ordered(flow.function.body[at]));
}

/// Whether a `mov` can stand for the access: it is one whole word of global memory, and no hint.
bool moves_one_word(const Function& entry, const Statement& access) {
  if (access.text != std::string(access.name()) + ".global" + std::string(access.type()) ||
      access.operands.size() != 2 || access.name() == "ldu")
    return false;
  const Operand& value = access.operands[access.name() == "ld" ? 0 : 1];
  const std::size_t bytes = access_bytes(access);
  return (bytes == 4 || bytes == 8) &&
         (value.kind == Operand::immediate ||
          (value.kind == Operand::reg && type_bytes(entry.registers[value.id].type) == bytes));
}

std::optional<Cell> cell_of(const Flow& flow, const Origins& origins, const Loop& loop,
                            std::size_t store) {
  const std::vector<Statement>& body = flow.function.body;
  Cell cell{*address_of(body[store]), access_bytes(body[store])};
  cell.own = origins.of(store);
  const auto in_loop = [&](std::size_t at) { return loop.contains(flow.block_of[at]); };
  if (cell.base.kind != Operand::reg || std::ranges::any_of(flow.writers[cell.base.id], in_loop))
    return std::nullopt;
  bool always_touched = false;
  const bool conflicts = flow.any_in(loop.blocks, [&](std::size_t at) {
    if (origins.of(at) == 0) return false;
    const Operand& base = *address_of(body[at]);
    if (base.kind != Operand::reg || base.id != cell.base.id) {
      cell.others |= origins.of(at);
      return false;
    }
    if (base.offset != cell.base.offset) {
      const bool above = base.offset > cell.base.offset;
      const auto gap = static_cast<std::uint64_t>(std::max(base.offset, cell.base.offset)) -
                       static_cast<std::uint64_t>(std::min(base.offset, cell.base.offset));
      return gap < (above ? cell.bytes : access_bytes(body[at]));
    }
    cell.accesses.push_back(at);
    cell.loaded |= flow.effects[at] == Effect::load;
    always_touched |= flow.block_of[at] == loop.header && !body[at].guard;
    return !moves_one_word(flow.function, body[at]) || access_bytes(body[at]) != cell.bytes;
  });
  const bool may_overlap =
      cell.others != 0 &&
      ((cell.own & cell.others) != 0 || ((cell.own | cell.others) & Origins::elsewhere) != 0);
  // A load before the loop is safe only where the loop would have touched the address anyway.
  if (conflicts || may_overlap || (cell.loaded && !always_touched)) return std::nullopt;
  return cell;
}

void keep_in_register(Function& entry, const Flow& flow, const Loop& loop, const Cell& cell) {
  const std::string type = cell.bytes == 4 ? ".b32" : ".b64";
  const Operand value = reg(entry.add_register(type)), changed = reg(entry.add_register(".pred"));
  const std::string header = entry.body[flow.blocks[loop.header].first].text;
  const std::string before = entry.add_label();
  const auto store_to = [&](Code& code) {
    code.add("st.global" + type, {memory_at(cell.base), value}, changed);
  };
  Code code(entry), exits(entry);
  for (int index = 0; index <= flow.exit(); ++index) {
    const Block& block = flow.blocks[index];
    const bool inside = loop.contains(index);
    if (index == loop.header) {
      if (loop.contains(index - 1)) code.jump(header);
      code.label(before);
      code.move(changed, number(0));
      code.move(value, number(0));
      if (cell.loaded) code.add("ld.global" + type, {value, memory_at(cell.base)});
    }
    for (std::size_t at = block.first; at < block.end; ++at) {
      Statement& statement = entry.body[at];
      if (std::ranges::binary_search(cell.accesses, at)) {
        statement.text = "mov" + std::string(statement.type());
        statement.operands[flow.effects[at] == Effect::load ? 1 : 0] = value;
        if (flow.effects[at] == Effect::store) code.move(changed, number(1), statement.guard);
      } else if (flow.effects[at] == Effect::branch) {
        std::string& target = statement.operands[0].text;
        if (!inside && target == header) target = before;
        if (inside && !loop.contains(block.successors.back())) {
          const std::string beyond = std::exchange(target, entry.add_label());
          exits.label(target);
          store_to(exits);
          exits.jump(beyond);
        }
      }
      code.add(std::move(statement));
    }
    if (inside && block.successors[0] == index + 1 && !loop.contains(index + 1)) store_to(code);
  }
  entry.body = std::move(code.statements);
  exits.put_aside();
}

/// Takes outer loops first, since they save the most stores.
bool keep_one_sum(Kernel& kernel, Rewritten& result) {
  const Flow flow(kernel.entry);
  const Origins origins(kernel, flow);
  std::multimap<int, const Loop*> by_depth;
  for (const Loop& loop : flow.loops) by_depth.emplace(flow.blocks[loop.header].loop_depth, &loop);
  for (const auto& entry : by_depth) {
    const Loop& loop = *entry.second;
    if (!loop.natural ||
        kernel.entry.body[flow.blocks[loop.header].first].kind != Statement::label ||
        flow.any_in(loop.blocks, [&](std::size_t at) { return may_synchronise(flow, at); }))
      continue;
    std::optional<Cell> cell;
    const auto is_kept = [&](std::size_t at) {
      if (flow.effects[at] == Effect::store && origins.of(at) != 0)
        cell = cell_of(flow, origins, loop, at);
      return cell.has_value();
    };
    if (!flow.any_in(loop.blocks, is_kept)) continue;
    assume_separate(result, origins.fields(cell->others), origins.fields(cell->own));
    keep_in_register(kernel.entry, flow, loop, *cell);
    return true;
  }
  return false;
}

}  // namespace

bool keep_sums_in_registers(Kernel& kernel, Rewritten& result) {
  constexpr int most_sums = 16;  // each takes a new analysis
  int kept = 0;
  while (kept < most_sums && keep_one_sum(kernel, result)) ++kept;
  return kept > 0;
}

}  // namespace varitune::ptx
