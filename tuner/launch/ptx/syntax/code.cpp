#include "launch/ptx/syntax/code.hpp"

#include <fmt/format.h>

#include <iterator>

namespace varitune::ptx {
namespace {

void splice(std::vector<Statement>& into, std::size_t at, std::vector<Statement>& from) {
  into.insert(into.begin() + static_cast<std::ptrdiff_t>(at), std::make_move_iterator(from.begin()),
              std::make_move_iterator(from.end()));
  from.clear();
}

}  // namespace

void Code::add(std::string opcode, std::vector<Operand> operands, std::optional<Operand> guard) {
  add({.text = std::move(opcode), .operands = std::move(operands), .guard = std::move(guard)});
}

void Code::add(Code&& code) { splice(statements, statements.size(), code.statements); }

Operand Code::compute(const char* type, std::string opcode, std::vector<Operand> inputs) {
  Operand result = reg(function_.add_register(type));
  inputs.insert(inputs.begin(), result);
  add(std::move(opcode), std::move(inputs));
  return result;
}

void Code::move(const Operand& to, Operand from, std::optional<Operand> guard) {
  add(fmt::format("mov{}", plain_type(function_.registers[to.id])), {to, std::move(from)},
      std::move(guard));
}

void Code::jump(std::string label, std::optional<Operand> guard) {
  add("bra", {{.kind = Operand::label, .text = std::move(label)}}, std::move(guard));
}

void Code::label(std::string name) { add({.kind = Statement::label, .text = std::move(name)}); }

void Code::no_unrolling() { add({.kind = Statement::directive, .text = ".pragma \"nounroll\";"}); }

void Code::prepend() { splice(function_.body, 0, statements); }

void Code::put_aside() {
  Code aside(function_);
  aside.jump(exit_label(function_));
  splice(aside.statements, 1, statements);
  splice(function_.body, function_.body.size() - 2, aside.statements);
}

std::string_view plain_type(const Register& declared) {
  if (declared.type == ".pred") return ".pred";
  switch (type_bytes(declared.type)) {
    case 2: return ".b16";
    case 4: return ".b32";
    case 8: return ".b64";
    default: return "";
  }
}

void replace_special(Function& function, std::string_view name, const Operand& value) {
  for (Statement& statement : function.body) {
    Statement::each_leaf(statement, [&](Operand& leaf) {
      if (leaf.kind != Operand::special || leaf.text != name) return;
      leaf = value;
      // Only a special register may be moved into a narrower one.
      if (statement.name() == "mov" && type_bytes(statement.type()) == 2)
        statement.text = "cvt.u16.u32";
    });
  }
}

void turn_to_read_only_global(Statement& statement, std::string_view space) {
  if (!statement.has(space)) return;
  statement.text.replace(statement.text.find(space), space.size(),
                         statement.name() == "ld" ? ".global.nc" : ".global");
}

std::string append_parameter(Function& entry, std::size_t bytes) {
  std::string name = fmt::format("{}parameter{}", entry.fresh, entry.parameters.size());
  entry.parameters.push_back({.kind = Statement::declaration,
                              .text = fmt::format(".param .u{} {}", 8 * bytes, name),
                              .variables = {{name, ".param", bytes, bytes}}});
  return name;
}

std::string declare_local(Function& function, std::size_t bytes, std::size_t alignment) {
  std::string name = function.add_label();
  function.declarations.push_back(
      {.kind = Statement::declaration,
       .text = fmt::format(".local .align {} .b8 {}[{}];", alignment, name, bytes),
       .variables = {{name, ".local", bytes, alignment}}});
  return name;
}

}  // namespace varitune::ptx
