// PTX as data. The reader resolves registers and labels through their scopes, so that each has one
// identity in its function. What no rewrite looks into, such as an initialiser, stays as text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace varitune::ptx {

/// An index into `Function::registers`.
using RegisterId = int;

struct Register {
  std::string name;
  std::string type;  // ".b32", ".v4 .f32"
};

struct Operand {
  enum Kind {
    reg,
    special,    // %tid.x
    immediate,  // a number, or an expression of numbers
    symbol,     // a variable, a parameter, a function, or the sink `_`
    label,
    address,  // [base+offset], or a texture with its coordinates
    vector,   // {a, b}
    list,     // (a, b) in a call
    pair,     // a|b
  };
  Kind kind = immediate;
  std::string text;  // for the kinds that are neither a register nor made of parts
  RegisterId id = -1;
  bool negated = false;     // !p
  std::int64_t offset = 0;  // after a register or a symbol
  std::string suffix;       // anything else after one, such as ".x" or "+4*8"
  std::vector<Operand> parts;

  /// Calls `visit` on each operand inside this one that has no parts.
  template <typename Self, typename Visit>
  static void each_leaf(Self& operand, Visit&& visit) {
    if (operand.kind < address) return visit(operand);
    for (auto& part : operand.parts) each_leaf(part, visit);
  }
};

struct Variable {
  std::string name;
  std::string space;  // ".shared", ".param"
  std::size_t bytes = 0, alignment = 1;
};

struct Statement {
  enum Kind { instruction, label, label_list, declaration, directive, open_scope, close_scope };
  Kind kind = instruction;
  std::string text;  // an opcode with its modifiers, a label's name, or else the whole statement
  std::vector<Operand> operands;
  std::optional<Operand> guard;
  std::vector<Variable> variables;  // those that a declaration declares
  int line = 0;
  /// Whether it belongs to a sequence that nothing may come into: a call with its arguments, or a
  /// chain of carries. `prepare_kernel` sets it.
  bool sequenced = false;

  /// "ld" for "ld.global.f32". Empty unless this is an instruction.
  std::string_view name() const;
  /// Whether the opcode has a modifier such as ".global". ".shared" matches ".shared::cta" too.
  bool has(std::string_view modifier) const;
  /// The last modifier, which for most instructions is the type.
  std::string_view type() const;
  /// Whether it is one of the directives that open a module.
  bool is_header() const;

  template <typename Self, typename Visit>
  static void each_leaf(Self& statement, Visit&& visit) {
    if (statement.guard) visit(*statement.guard);
    for (auto& operand : statement.operands) Operand::each_leaf(operand, visit);
  }
};

struct Function {
  std::string head;  // all before the name: ".visible .entry"
  std::string name;
  bool is_entry = false, has_body = false;
  std::vector<Statement> parameters;    // declarations of one variable each
  std::vector<std::string> attributes;  // ".maxntid 256, 1, 1"
  std::vector<Register> registers;
  std::vector<Statement> declarations;  // the other variables of the outermost scope
  std::vector<Statement> body;

  std::string fresh;  // no name in the module starts with it, after its sigil
  int fresh_labels = 0;
  RegisterId add_register(std::string type);
  std::string add_label();
};

struct Module {
  int version = 0;  // 84 for 8.4
  int target = 0;   // 90 for sm_90a
  bool debug = false;
  std::vector<std::variant<Statement, Function>> items;

  /// The function of that name, where the module has its body.
  const Function* find(std::string_view name) const;
  /// Puts it right after the header, so that every function sees it.
  void declare(Statement statement);
};

/// Throws an InputError that names `file` and the line.
Module read_module(std::string_view text, std::string_view file = "PTX");
std::string write_module(const Module& module);
/// One that names no register.
std::string write_statement(const Statement& statement);

/// The value of an integer in any of PTX's bases.
std::optional<std::int64_t> parse_integer(std::string_view text);
/// The size of a type such as ".f32", or 0 where the word is none.
std::size_t type_bytes(std::string_view type);

}  // namespace varitune::ptx
