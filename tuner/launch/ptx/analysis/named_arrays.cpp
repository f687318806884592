#include "launch/ptx/analysis/named_arrays.hpp"

#include <bit>

namespace varitune::ptx {
namespace {

constexpr Marks unknown_array = Marks{1} << 63;

std::vector<Statement*> declarations_in(Kernel& kernel, std::string_view space) {
  std::vector<Statement*> found;
  const auto note = [&](Statement& declaration) {
    if (!declaration.variables.empty() && declaration.variables[0].space == space)
      found.push_back(&declaration);
  };
  std::ranges::for_each(kernel.entry.declarations, note);
  for (auto& item : kernel.module.items) {
    if (auto* statement = std::get_if<Statement>(&item)) note(*statement);
  }
  return found;
}

}  // namespace

NamedArrays::NamedArrays(Kernel& kernel, const Flow& flow, std::string_view space)
    : declarations(declarations_in(kernel, space)),
      marks_(flow, false, [&](std::size_t at, const Dependence& known) -> Marks {
        const Statement& statement = kernel.entry.body[at];
        if (flow.effects[at] != Effect::compute || statement.name() == "setp") return 0;
        return known.of_inputs(at) | mark_of(statement.operands.back());
      }) {}

std::optional<std::size_t> NamedArrays::accessed_by(const Statement& access) const {
  const Marks marks = marks_.of(*address_of(access)) | mark_of(*address_of(access));
  if (!std::has_single_bit(marks) || marks == unknown_array) return std::nullopt;
  return std::countr_zero(marks);
}

Marks NamedArrays::mark_of(const Operand& operand) const {
  for (std::size_t i = 0; operand.kind == Operand::symbol && i < declarations.size(); ++i) {
    const std::vector<Variable>& declared = declarations[i]->variables;
    if (std::ranges::count(declared, operand.text, &Variable::name) > 0)
      return i < 63 && declared.size() == 1 ? Marks{1} << i : unknown_array;
  }
  return 0;
}

}  // namespace varitune::ptx
