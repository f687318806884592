#include "launch/ptx/analysis/kernel.hpp"

#include <fmt/format.h>

#include <set>
#include <unordered_map>
#include <varitune/error.hpp>

#include "core/support/text.hpp"
#include "launch/ptx/analysis/waiting.hpp"
#include "launch/ptx/syntax/code.hpp"

namespace varitune::ptx {
namespace {

/// Marks the scopes that declare variables, as those of calls do, and drops the others.
void flatten_scopes(Function& function) {
  std::vector<Statement>& body = function.body;
  std::vector<std::pair<std::size_t, bool>> open;  // where each began, and whether it declares
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (body[at].kind == Statement::open_scope) open.emplace_back(at, false);
    if (body[at].kind == Statement::declaration) open.back().second = true;
    if (body[at].kind != Statement::close_scope) continue;
    for (std::size_t i = open.back().first; open.back().second && i <= at; ++i) {
      body[i].sequenced = true;
    }
    open.pop_back();
  }
  std::erase_if(body, [](const Statement& s) {
    return !s.sequenced && (s.kind == Statement::open_scope || s.kind == Statement::close_scope);
  });
}

void simplify_control(Function& function) {
  std::unordered_map<std::string, std::vector<Operand>> lists;
  for (const Statement& statement : function.body) {
    if (statement.kind == Statement::label_list) lists[statement.text] = statement.operands;
  }
  const std::string exit = function.add_label();
  Code code(function);
  for (Statement& statement : function.body) {
    const Effect effect = effect_of(statement);
    const bool indexed = statement.name() == "brx" && lists.contains(statement.operands[1].text);
    std::string skip;
    if (statement.guard && (indexed || effect == Effect::barrier || effect == Effect::warp)) {
      code.jump(skip = function.add_label(), negated(*statement.guard));
      statement.guard.reset();
    }
    const std::size_t first = code.statements.size();
    const int line = statement.line;
    const bool sequenced = statement.sequenced;
    if (indexed) {
      std::int64_t index = 0;
      for (const Operand& target : lists[statement.operands[1].text]) {
        code.jump(target.text,
                  code.compute(".pred", "setp.eq.u32", {statement.operands[0], number(index++)}));
      }
    } else if (statement.name() == "ret" || (effect == Effect::exit && function.is_entry)) {
      code.jump(exit, statement.guard);
    } else if (statement.kind == Statement::label_list) {
      code.label(statement.text);
    } else {
      if (effect == Effect::branch) statement.text = "bra";  // other lanes may share its warp now
      code.add(std::move(statement));
    }
    if (!skip.empty()) code.label(skip);
    for (std::size_t at = first; at < code.statements.size(); ++at) {
      code.statements[at].line = line;
      code.statements[at].sequenced = sequenced;
    }
  }
  code.label(exit);
  code.add("ret", {});
  function.body = std::move(code.statements);
}

Function in_plain_form(Function function) {
  flatten_scopes(function);
  sequence_carries(function.body);
  simplify_control(function);
  return function;
}

bool is_known_special(std::string_view name) {
  const std::size_t dot = name.find('.');
  if (dot != std::string_view::npos)
    return is_among(name.substr(0, dot), "%tid %ntid %ctaid %nctaid") &&
           is_among(name.substr(dot), ".x .y .z");
  return name.starts_with("%lanemask_") ||
         is_among(name, "%laneid %dynamic_smem_size %total_smem_size %nsmid");
}

/// What no rewrite understands about a statement, or nothing.
std::string unknown_in(const Statement& statement) {
  const Effect effect = effect_of(statement);
  if (effect == Effect::unknown || statement.name() == "exit")
    return fmt::format("the instruction {}", statement.text);
  if (statement.kind == Statement::declaration && statement.variables[0].space != ".param")
    return "a variable in an inner scope";
  if (statement.sequenced && (statement.kind == Statement::label || effect == Effect::branch ||
                              effect == Effect::barrier || effect == Effect::warp))
    return "control flow inside a call or a chain of carries";
  if (statement.guard && statement.guard->kind != Operand::reg)
    return "a guard that is no register";
  std::string found =
      effect == Effect::call && !statement.sequenced ? "a call outside a scope of its own" : "";
  Statement::each_leaf(statement, [&](const Operand& leaf) {
    if (leaf.kind == Operand::special && !is_known_special(leaf.text))
      found = fmt::format("the register {}", leaf.text);
    if (leaf.kind == Operand::reg && effect == Effect::call) found = "a call through a pointer";
    if (!leaf.suffix.empty()) found = fmt::format("an operand with '{}'", printable(leaf.suffix));
  });
  return found;
}

void note_obstacle(Kernel& kernel, std::string reason) {
  if (kernel.obstacle.empty()) kernel.obstacle = std::move(reason);
}

/// Looks through the entry and all that it calls, and collects the latter.
void inspect(Kernel& kernel) {
  std::set<std::string> seen;
  for (std::size_t next = 0; next <= kernel.callees.size(); ++next) {
    std::vector<std::string> called;
    for (const Statement& statement : (next == 0 ? kernel.entry : kernel.callees[next - 1]).body) {
      if (const std::string what = unknown_in(statement); !what.empty())
        note_obstacle(kernel, fmt::format("{} has {}, which the rewrites do not know",
                                          place_of(statement), what));
      if (statement.name() != "call") continue;
      const auto callee = std::ranges::find(statement.operands, Operand::symbol, &Operand::kind);
      if (callee != statement.operands.end() && seen.insert(callee->text).second)
        called.push_back(callee->text);
    }
    for (const std::string& name : called) {
      if (const Function* callee = kernel.module.find(name)) {
        kernel.callees.push_back(in_plain_form(*callee));
      } else if (!is_among(name, "vprintf __assertfail")) {
        note_obstacle(kernel, fmt::format("it calls {}, whose code is not in this PTX", name));
      }
    }
  }
}

}  // namespace

std::vector<const Function*> Kernel::functions() const {
  std::vector<const Function*> all{&entry};
  for (const Function& callee : callees) all.push_back(&callee);
  return all;
}

Kernel prepare_kernel(Module module, std::string_view entry) {
  const Function* found = module.find(entry);
  if (found == nullptr || !found->is_entry)
    throw InputError(fmt::format("the PTX has no kernel named '{}'", printable(entry)));
  Kernel kernel{.entry = in_plain_form(*found)};
  kernel.module = std::move(module);
  if (kernel.module.debug) note_obstacle(kernel, "it was compiled for a debugger, with -G");
  for (const std::string& attribute : kernel.entry.attributes) {
    if (attribute.find("cluster") != std::string::npos)
      note_obstacle(kernel, "its blocks run in clusters");
  }
  for (const auto& item : kernel.module.items) {
    const auto* statement = std::get_if<Statement>(&item);
    if (statement != nullptr && !statement->variables.empty() &&
        is_among(statement->variables[0].space, ".local .reg"))
      note_obstacle(kernel, "its module declares a thread's variable outside any function");
  }
  inspect(kernel);
  if (!kernel.obstacle.empty()) return kernel;
  if (const Statement* branch = find_waiting_loop(kernel)) {
    kernel.obstacle = fmt::format(
        "the loop at {} may wait for other threads, which have to be running at the same time",
        place_of(*branch));
  }
  return kernel;
}

std::string write_kernel(Kernel kernel, const std::vector<std::string>& kept) {
  std::set<std::string, std::less<>> named(kept.begin(), kept.end());
  named.insert(kernel.entry.name);
  std::string initialisers;
  for (auto& item : kernel.module.items) {
    auto* function = std::get_if<Function>(&item);
    if (function == nullptr) {
      initialisers += std::get<Statement>(item).text;
      continue;
    }
    if (function->is_entry && function->name != kernel.entry.name) continue;
    if (function->is_entry && function->has_body) *function = kernel.entry;
    if (function->is_entry) function->parameters = kernel.entry.parameters;
    for (const Statement& statement : function->body) {
      Statement::each_leaf(statement, [&](const Operand& leaf) {
        if (leaf.kind == Operand::symbol) named.insert(leaf.text);
      });
    }
  }
  std::erase_if(kernel.module.items, [&](const auto& item) {
    const auto* function = std::get_if<Function>(&item);
    return function != nullptr && function->is_entry && !named.contains(function->name) &&
           initialisers.find(function->name) == std::string::npos;
  });
  return write_module(kernel.module);
}

void sequence_carries(std::vector<Statement>& body) {
  std::size_t start = 0;
  for (std::size_t at = 0; at < body.size(); ++at) {
    if (is_among(body[at].name(), "addc subc madc")) {
      for (; start <= at; ++start) body[start].sequenced = true;
    }
    if (body[at].has(".cc")) start = at;
  }
}

std::optional<Field> loaded_field(const Function& entry, const Statement& statement) {
  if (statement.name() != "ld" || !statement.has(".param")) return std::nullopt;
  const Operand* base = address_of(statement);
  if (base == nullptr || base->kind != Operand::symbol || base->offset < 0) return std::nullopt;
  for (std::size_t index = 0; index < entry.parameters.size(); ++index) {
    if (entry.parameters[index].variables[0].name == base->text)
      return Field{index, static_cast<std::size_t>(base->offset), access_bytes(statement)};
  }
  return std::nullopt;
}

std::string place_of(const Statement& statement) {
  return statement.line > 0 ? fmt::format("line {} of the PTX", statement.line) : "the added code";
}

}  // namespace varitune::ptx
