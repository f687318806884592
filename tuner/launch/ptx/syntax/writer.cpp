#include <fmt/format.h>

#include "launch/ptx/syntax/module.hpp"

namespace varitune::ptx {
namespace {

class Writer {
 public:
  std::string out;

  void write(const Statement& statement) {
    if (statement.kind != Statement::label) out += function_ != nullptr ? "\t" : "";
    if (statement.guard) {
      out += '@';
      write(*statement.guard);
      out += ' ';
    }
    out += statement.text;
    if (statement.kind == Statement::label) out += ':';
    if (statement.kind == Statement::label_list) out += ": .branchtargets";
    if (statement.kind == Statement::instruction || statement.kind == Statement::label_list) {
      if (!statement.operands.empty()) write_parts(" ", statement.operands, ", ", "");
      out += ';';
    }
    out += '\n';
  }

  void write(const Function& function) {
    out += '\n' + function.head + ' ' + function.name + '(';
    for (const Statement& parameter : function.parameters) {
      out += &parameter == function.parameters.data() ? "\n\t" : ",\n\t";
      out += parameter.text;
    }
    out += ")\n";
    for (const std::string& attribute : function.attributes) out += attribute + '\n';
    if (!function.has_body) {
      out += ";\n";
      return;
    }
    function_ = &function;
    out += "{\n";
    write_registers();
    for (const Statement& statement : function.declarations) write(statement);
    for (const Statement& statement : function.body) write(statement);
    out += "}\n";
    function_ = nullptr;
  }

 private:
  /// Those in use, in the order of their first use.
  void write_registers() {
    std::vector<bool> declared(function_->registers.size());
    for (const Statement& statement : function_->body) {
      Statement::each_leaf(statement, [&](const Operand& leaf) {
        if (leaf.kind != Operand::reg || declared[leaf.id]) return;
        declared[leaf.id] = true;
        const Register& used = function_->registers[leaf.id];
        out.append("\t.reg ").append(used.type).append(" ").append(used.name).append(";\n");
      });
    }
  }

  void write_parts(const char* open, const std::vector<Operand>& parts, const char* between,
                   const char* close) {
    out += open;
    for (const Operand& part : parts) {
      if (&part != parts.data()) out += between;
      write(part);
    }
    out += close;
  }

  void write(const Operand& operand) {
    if (operand.negated) out += '!';
    out += operand.text;
    switch (operand.kind) {
      case Operand::reg: out += function_->registers[operand.id].name; break;
      case Operand::address: write_parts("[", operand.parts, ", ", "]"); break;
      case Operand::vector: write_parts("{", operand.parts, ", ", "}"); break;
      case Operand::list: write_parts("(", operand.parts, ", ", ")"); break;
      case Operand::pair: write_parts("", operand.parts, "|", ""); break;
      default: break;
    }
    out += operand.suffix;
    if (operand.offset != 0) out += '+' + std::to_string(operand.offset);
  }

  const Function* function_ = nullptr;
};

}  // namespace

std::string write_module(const Module& module) {
  Writer writer;
  for (const auto& item : module.items) {
    const auto* line = std::get_if<Statement>(&item);
    if (line != nullptr && line->text.starts_with(".version")) {
      writer.out += fmt::format(".version {}.{}\n", module.version / 10, module.version % 10);
    } else if (line != nullptr && line->text.starts_with(".target") &&
               line->text.find(std::to_string(module.target)) == std::string::npos) {
      writer.out += fmt::format(".target sm_{}\n", module.target);
    } else {
      std::visit([&](const auto& held) { writer.write(held); }, item);
    }
  }
  return std::move(writer.out);
}

std::string write_statement(const Statement& statement) {
  Writer writer;
  writer.write(statement);
  writer.out.pop_back();
  return std::move(writer.out);
}

}  // namespace varitune::ptx
