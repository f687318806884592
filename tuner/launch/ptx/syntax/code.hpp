// Helpers with which the rewrites write instructions.
#pragma once

#include <utility>

#include "launch/ptx/syntax/module.hpp"

namespace varitune::ptx {

inline Operand reg(RegisterId id) { return {.kind = Operand::reg, .id = id}; }
inline Operand number(std::int64_t value) { return {.text = std::to_string(value)}; }
inline Operand special(std::string name) {
  return {.kind = Operand::special, .text = std::move(name)};
}
inline Operand symbol(std::string name) {
  return {.kind = Operand::symbol, .text = std::move(name)};
}
inline Operand negated(Operand predicate) {
  predicate.negated = !predicate.negated;
  return predicate;
}
inline Operand memory_at(Operand base, std::int64_t offset = 0) {
  base.offset += offset;
  return {.kind = Operand::address, .parts = {std::move(base)}};
}

/// New statements for a function, which provides their registers and labels.
class Code {
 public:
  explicit Code(Function& function) : function_(function) {}

  void add(std::string opcode, std::vector<Operand> operands, std::optional<Operand> guard = {});
  void add(Statement statement) { statements.push_back(std::move(statement)); }
  void add(Code&& code);
  /// Adds an instruction whose result is a new register, of `type`.
  Operand compute(const char* type, std::string opcode, std::vector<Operand> inputs);
  /// A `mov` of the type of `to`, which is a register.
  void move(const Operand& to, Operand from, std::optional<Operand> guard = {});
  void jump(std::string label, std::optional<Operand> guard = {});
  void label(std::string name);
  /// Keeps ptxas from unrolling the loop that the last label heads.
  void no_unrolling();

  /// Puts the statements before the function's own.
  void prepend();
  /// Puts them where only a jump leads: before the function's last label, which is its exit.
  void put_aside();

  std::vector<Statement> statements;

 private:
  Function& function_;
};

/// ".pred", ".b16", ".b32" or ".b64" for a register of that size, and otherwise nothing.
std::string_view plain_type(const Register& declared);
/// The label before the only `ret` of a function that `prepare_kernel` has seen.
inline const std::string& exit_label(const Function& function) {
  return function.body[function.body.size() - 2].text;
}
/// Makes every reader of a 32-bit special register read `value`, a register, instead.
void replace_special(Function& function, std::string_view name, const Operand& value);
/// Has a load or a `cvta` in that state space use global memory that nothing writes.
void turn_to_read_only_global(Statement& statement, std::string_view space);
/// Adds a parameter of 4 or 8 bytes after the others, and returns its name.
std::string append_parameter(Function& entry, std::size_t bytes);
/// Declares a local array, and returns its name.
std::string declare_local(Function& function, std::size_t bytes, std::size_t alignment);

}  // namespace varitune::ptx
