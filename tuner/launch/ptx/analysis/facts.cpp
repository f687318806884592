#include <map>
#include <set>

#include "launch/ptx/analysis/strides.hpp"
#include "launch/ptx/analysis/warps.hpp"

namespace varitune::ptx {
namespace {

void note_axes(Facts::Axes& axes, const Function& function, const std::string& name) {
  axes.x |= reads_special(function, name + ".x");
  axes.y |= reads_special(function, name + ".y");
  axes.z |= reads_special(function, name + ".z");
}

void note_instructions(Facts& facts, const Flow& flow) {
  const Function& function = flow.function;
  for (std::size_t at = 0; at < function.body.size(); ++at) {
    facts.instructions += flow.effects[at] != Effect::none;
    facts.barriers |= flow.effects[at] == Effect::barrier;
    facts.atomics |= flow.effects[at] == Effect::atomic;
    facts.float_atomics |= flow.effects[at] == Effect::atomic &&
                           function.body[at].type().find('f') != std::string_view::npos;
    facts.textures |= flow.effects[at] == Effect::texture;
    facts.calls |= flow.effects[at] == Effect::call;
    facts.shared_memory |= function.body[at].has(".shared");
    facts.local_memory |= function.body[at].has(".local");
  }
  facts.loops |= !flow.loops.empty();
  facts.warp_operations |= depends_on_warps(function);
  note_axes(facts.thread_index, function, "%tid");
  note_axes(facts.block_index, function, "%ctaid");
  note_axes(facts.block_size, function, "%ntid");
  note_axes(facts.grid_size, function, "%nctaid");
}

void note_variables(Facts& facts, const Kernel& kernel) {
  std::map<std::string_view, std::string_view> spaces;
  const auto declare = [&](const Statement& statement) {
    for (const Variable& variable : statement.variables) spaces[variable.name] = variable.space;
  };
  for (const auto& item : kernel.module.items) {
    if (const auto* statement = std::get_if<Statement>(&item)) declare(*statement);
  }
  std::set<std::string> named;
  for (const Function* function : kernel.functions()) {
    std::ranges::for_each(function->declarations, declare);
    for (const Statement& statement : function->body) {
      Statement::each_leaf(statement, [&](const Operand& leaf) {
        const auto found = leaf.kind == Operand::symbol ? spaces.find(leaf.text) : spaces.end();
        if (found == spaces.end()) return;
        facts.shared_memory |= found->second == ".shared";
        if (found->second == ".global" || found->second == ".const") named.insert(leaf.text);
      });
    }
  }
  facts.variables.assign(named.begin(), named.end());
}

void note_parameters(Facts& facts, const Kernel& kernel, const Origins& origins) {
  for (const Statement& parameter : kernel.entry.parameters) {
    facts.parameter_bytes.push_back(parameter.variables[0].bytes);
  }
  facts.loaded = origins.fields(origins.loaded);
  facts.stored = origins.fields(origins.stored);
  facts.loads_elsewhere = (origins.loaded & Origins::elsewhere) != 0;
  facts.stores_elsewhere = (origins.stored & Origins::elsewhere) != 0;
  for (std::size_t at = 0; at < kernel.entry.body.size(); ++at) {
    for (const Field& pointer : origins.fields(origins.of(at))) {
      std::string& type = facts.types[pointer];  // a float is often moved as plain bits too
      if (type.find('f') == std::string::npos) type = kernel.entry.body[at].type();
    }
  }
  std::set<Field> scalars;
  for (const Statement& statement : kernel.entry.body) {
    const auto field = loaded_field(kernel.entry, statement);
    const std::size_t each = field ? type_bytes(statement.type()) : 0;
    for (std::size_t offset = 0; each > 0 && offset < field->bytes; offset += each) {
      scalars.insert({field->parameter, field->offset + offset, each});
      facts.types.try_emplace({field->parameter, field->offset + offset, each}, statement.type());
    }
  }
  for (const Field& pointer : origins.fields(origins.loaded | origins.stored))
    scalars.erase(pointer);
  facts.scalars.assign(scalars.begin(), scalars.end());
}

}  // namespace

Facts facts_of(const Kernel& kernel) {
  Facts facts{.obstacle = kernel.obstacle};
  const Flow flow(kernel.entry);
  note_instructions(facts, flow);
  for (const Function& callee : kernel.callees) note_instructions(facts, Flow(callee));
  note_variables(facts, kernel);
  const Origins origins(kernel, flow);
  note_parameters(facts, kernel, origins);
  facts.along_x = estimate_axis_use(flow, origins, "%tid.x");
  facts.along_y = estimate_axis_use(flow, origins, "%tid.y");
  // What is not understood may touch any memory.
  facts.loads_elsewhere |= !kernel.obstacle.empty();
  facts.stores_elsewhere |= !kernel.obstacle.empty();
  return facts;
}

}  // namespace varitune::ptx
