// A copy of a kernel in a module of its own would have its own `__device__` and `__constant__`
// variables too. This has it take the addresses of the original ones as parameters instead.
//
// Condition: only the kernel itself uses them, and no function that it calls.
#include <fmt/format.h>

#include <set>

#include "core/support/text.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {
namespace {

/// Strings, and the tables of maths functions, are the same in every copy.
bool is_compilers_own(std::string_view name) {
  return name.starts_with("$str") || name.starts_with("__cudart_") ||
         name.starts_with("__unnamed_") || name.starts_with("__const_$");
}

std::set<std::string> symbols_of(const Function& function) {
  std::set<std::string> names;
  for (const Statement& statement : function.body) {
    Statement::each_leaf(statement, [&](const Operand& leaf) {
      if (leaf.kind == Operand::symbol) names.insert(leaf.text);
    });
  }
  return names;
}

void drop_what_is_unused(Kernel& kernel) {
  std::set<std::string> used{kernel.entry.name};
  for (const Function* function : kernel.functions()) used.merge(symbols_of(*function));
  std::erase_if(kernel.module.items, [&](const auto& item) {
    if (const auto* function = std::get_if<Function>(&item)) return !used.contains(function->name);
    const std::vector<Variable>& declared = std::get<Statement>(item).variables;
    return !declared.empty() && std::ranges::none_of(declared, [&](const Variable& variable) {
      return used.contains(variable.name);
    });
  });
}

}  // namespace

std::vector<std::string> pass_variables(Kernel& kernel) {
  std::vector<std::string> names = facts_of(kernel).variables;
  std::erase_if(names, is_compilers_own);
  for (const Function& callee : kernel.callees) {
    const std::set<std::string> own = symbols_of(callee);
    if (std::ranges::any_of(names, [&](const std::string& name) { return own.contains(name); }) ||
        std::ranges::any_of(callee.body, [](const Statement& s) { return s.has(".const"); }))
      throw Declined(fmt::format("it calls {}, which uses the module's variables", callee.name));
  }

  Function& entry = kernel.entry;
  Code code(entry);
  std::vector<Operand> addresses;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const Operand passed =
        code.compute(".b64", "ld.param.u64", {memory_at(symbol(append_parameter(entry, 8)))});
    addresses.push_back(code.compute(".b64", "cvta.to.global.u64", {passed}));
  }
  for (Statement& statement : entry.body) {
    if (statement.has(".const") && !is_among(statement.name(), "ld cvta"))
      throw Declined(fmt::format("{} asks about constant memory", place_of(statement)));
    turn_to_read_only_global(statement, ".const");  // it cannot change while a kernel runs
    Statement::each_leaf(statement, [&](Operand& leaf) {
      const auto found = std::ranges::find(names, leaf.text);
      if (leaf.kind != Operand::symbol || found == names.end()) return;
      const Operand& address = addresses[found - names.begin()];
      if (address_of(statement) == &leaf) {
        leaf = {.kind = Operand::reg, .id = address.id, .offset = leaf.offset};
      } else if (type_bytes(statement.type()) == 8 && !statement.sequenced) {
        leaf = code.compute(".b64", "add.s64", {address, number(leaf.offset)});
      } else {
        throw Declined(fmt::format("{} takes a short address of {}", place_of(statement), *found));
      }
    });
    code.add(std::move(statement));
  }
  entry.body = std::move(code.statements);
  drop_what_is_unused(kernel);
  for (const auto& item : kernel.module.items) {
    const auto* statement = std::get_if<Statement>(&item);
    if (statement != nullptr && !statement->variables.empty() &&
        statement->variables[0].space == ".const")
      throw Declined("its compiler keeps a table of its own in constant memory");
  }
  return names;
}

}  // namespace varitune::ptx
