// Instructions as statements of C++. A register is the variable `r<id>`, which is a `bool` or an
// unsigned integer, even where it holds a float.
#pragma once

#include <span>

#include "launch/ptx/analysis/instructions.hpp"

namespace varitune::ptx {

/// The typedefs and macros that the statements use.
extern const char* const wrapper_preamble;

std::string variable_name(RegisterId id);
/// "U32", or "bool".
std::string variable_type(const Register& declared);
/// "S16" for ".s16". The bits of a float are unsigned. Empty for any other type.
std::string cxx_type(std::string_view type);

/// A register, a number or an index as a value of that type. Nothing for any other operand.
std::optional<std::string> cxx_value(const Operand& operand, std::string_view type);

/// The result of an instruction that only computes, where C++ has the same operation.
/// `has_fixed_last` says that its last operand follows from constants alone. Only then is a
/// division or a shift worth the test that C++ needs.
std::optional<std::string> cxx_expression(const Statement& statement, bool has_fixed_last);

/// One `asm` for an instruction, or for a sequence that has to stay together.
std::string as_asm(const Function& function, std::span<const Statement> statements);

}  // namespace varitune::ptx
