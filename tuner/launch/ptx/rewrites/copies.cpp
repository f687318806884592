#include "launch/ptx/rewrites/copies.hpp"

namespace varitune::ptx {

Copies::Copies(Function& coarsened, const Flow& its_flow, const Geometry& geometry)
    : entry(coarsened),
      flow(its_flow),
      count_x_(static_cast<int>(geometry.coarsen_x)),
      count_y_(static_cast<int>(geometry.coarsen_y)),
      dependence(flow, true, [this](std::size_t at, const Dependence& known) {
        return marks_from(at, known);
      }) {}

Marks Copies::marks_from(std::size_t at, const Dependence& known) const {
  const Statement& statement = entry.body[at];
  // Sequenced statements and atomics have an effect each time, even on the same operands.
  if (statement.sequenced || flow.effects[at] == Effect::atomic)
    return (count_x_ > 1 ? along_x : 0) | (count_y_ > 1 ? along_y : 0);
  Marks marks = known.of_results(at);
  if (flow.effects[at] == Effect::barrier) return marks;  // its result is the whole block's
  if (statement.operands.size() == 2 && statement.operands[1].kind == Operand::special) {
    if (statement.operands[1].text == copy_x) marks |= along_x;
    if (statement.operands[1].text == copy_y) marks |= along_y;
  }
  return marks | known.of_inputs(at);
}

int Copies::first_alike(int copy, Marks marks) const {
  const int x = copy % count_x_;
  return ((marks & along_x) != 0 ? x : 0) + ((marks & along_y) != 0 ? copy - x : 0);
}

int Copies::last_alike(int copy, Marks marks) const {
  return first_alike(copy, marks) + first_alike(count() - 1, ~marks);
}

std::vector<int> Copies::distinct(Marks marks) const {
  std::vector<int> found;
  for (int copy = 0; copy < count(); ++copy) {
    if (first_alike(copy, marks) == copy) found.push_back(copy);
  }
  return found;
}

Operand Copies::of_copy(Operand operand, int copy) {
  Operand::each_leaf(operand, [&](Operand& leaf) {
    if (leaf.kind == Operand::special && leaf.text == copy_x) leaf = number(copy % count_x_);
    if (leaf.kind == Operand::special && leaf.text == copy_y) leaf = number(copy / count_x_);
    if (leaf.kind != Operand::reg) return;
    const int owner = first_alike(copy, dependence.of_register(leaf.id));
    if (owner == 0) return;
    const auto [found, is_new] = registers_.try_emplace({leaf.id, owner});
    if (is_new) found->second = entry.add_register(entry.registers[leaf.id].type);
    leaf.id = found->second;
  });
  return operand;
}

Statement Copies::of_copy(Statement statement, int copy) {
  Statement::each_leaf(statement, [&](Operand& leaf) { leaf = of_copy(std::move(leaf), copy); });
  return statement;
}

LoneCode::LoneCode(Copies& copies, const std::vector<int>& region, std::string after)
    : copies_(copies),
      region_(region),
      after_(std::move(after)),
      written_(copies.flow.written_in(region)) {
  for (const int block : region) labels_[block] = copies.entry.add_label();
}

bool LoneCode::is_private(RegisterId id) const {
  return copies_.dependence.of_register(id) != 0 || std::ranges::binary_search(written_, id);
}

Operand LoneCode::own(RegisterId id) {
  if (!is_private(id)) return reg(id);
  const auto [found, is_new] = registers_.try_emplace(id);
  if (is_new) found->second = copies_.entry.add_register(copies_.entry.registers[id].type);
  return reg(found->second);
}

const std::string& LoneCode::label_of(int block) const {
  const auto found = labels_.find(block);
  return found == labels_.end() ? after_ : found->second;
}

void LoneCode::add(Code& code, std::size_t at) {
  Statement statement = copies_.entry.body[at];
  Statement::each_leaf(statement, [&](Operand& leaf) {
    if (leaf.kind == Operand::reg) leaf.id = own(leaf.id).id;
  });
  if (copies_.flow.effects[at] != Effect::branch) return code.add(std::move(statement));
  const Block& block = copies_.flow.blocks[copies_.flow.block_of[at]];
  code.jump(label_of(block.successors.back()), statement.guard);
  if (block.forks()) code.jump(label_of(block.successors[0]));
}

void LoneCode::add_region(Code& code, const std::function<void(std::size_t)>& at_barrier) {
  const Flow& flow = copies_.flow;
  for (const int index : region_) {
    const Block& block = flow.blocks[index];
    code.label(label_of(index));
    // This code seldom runs, and unrolling it would only take time to compile.
    if (std::ranges::find(flow.loops, index, &Loop::header) != flow.loops.end())
      code.no_unrolling();
    for (std::size_t at = block.first; at < block.end; ++at) {
      const Statement::Kind kind = copies_.entry.body[at].kind;
      if (flow.effects[at] == Effect::barrier) {
        at_barrier(at);
      } else if (kind != Statement::label && kind != Statement::directive) {
        add(code, at);
      }
    }
    if (flow.effects[block.end - 1] != Effect::branch) code.jump(label_of(index + 1));
  }
}

}  // namespace varitune::ptx
