#include "launch/ptx/analysis/origins.hpp"

#include "core/support/text.hpp"

namespace varitune::ptx {
namespace {

constexpr Marks not_global = Marks{1} << 62;
constexpr std::size_t most_fields = 62;

bool is_symbol_or_packed(const Operand& operand) {
  return operand.kind == Operand::symbol || operand.kind == Operand::vector;
}

}  // namespace

Origins::Origins(const Kernel& kernel, const Flow& flow) : accesses_(flow.effects.size()) {
  const Function& entry = kernel.entry;
  const Dependence origins(flow, false, [&](std::size_t at, const Dependence& known) -> Marks {
    const Statement& statement = entry.body[at];
    if (flow.writes[at].empty() || type_bytes(entry.registers[flow.writes[at][0]].type) < 8)
      return 0;
    if (const auto field = loaded_field(entry, statement)) {
      Marks marks = 0;
      for (std::size_t offset = 0; offset + 8 <= field->bytes; offset += 8) {
        marks |= mark_of({field->parameter, field->offset + offset, 8});
      }
      return marks;
    }
    if (flow.effects[at] != Effect::compute)
      return type_bytes(statement.type()) >= 8 ? elsewhere : 0;
    const std::string_view name = statement.name();
    if (name == "cvta" && !statement.has(".global") && !statement.has(".const")) return not_global;
    if (is_among(name, "mul shl")) return 0;  // a scaled value is an offset
    if (name == "mad") return known.of(statement.operands.back());
    const bool other =
        std::any_of(statement.operands.begin() + 1, statement.operands.end(), is_symbol_or_packed);
    return known.of_inputs(at) | (other ? elsewhere : 0);
  });

  for (const Function* function : kernel.functions()) {
    for (std::size_t at = 0; at < function->body.size(); ++at) {
      const Statement& statement = function->body[at];
      const Effect effect = function == &entry ? flow.effects[at] : effect_of(statement);
      if (effect == Effect::texture) loaded |= elsewhere;
      if (!is_access(effect) || !may_be_global(space_of(statement))) continue;
      Marks marks = function == &entry ? origins.of(*address_of(statement)) : 0;
      if (space_of(statement) == Space::global) marks &= ~not_global;
      marks = marks == 0 ? elsewhere : marks & ~not_global;
      if (function == &entry) accesses_[at] = marks;
      if (effect != Effect::store) loaded |= marks;
      if (effect != Effect::load) stored |= marks;
    }
  }
}

Marks Origins::mark_of(const Field& field) {
  const auto index = static_cast<std::size_t>(std::ranges::find(fields_, field) - fields_.begin());
  if (index == most_fields) return elsewhere;
  if (index == fields_.size()) fields_.push_back(field);
  return Marks{1} << index;
}

std::vector<Field> Origins::fields(Marks marks) const {
  std::vector<Field> found;
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    if ((marks >> index & 1) != 0) found.push_back(fields_[index]);
  }
  std::ranges::sort(found);
  return found;
}

}  // namespace varitune::ptx
