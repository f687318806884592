#pragma once

#include <map>
#include <set>

#include "core/source/tokens.hpp"
#include "core/variant/program.hpp"

namespace varitune {

/// The `#if`s of a program that NVRTC may meet, and that may change its code.
class Conditions {
 public:
  /// Both have to outlive it.
  Conditions(std::span<const Token> tokens, std::span<const Program::Macro> given);

  bool defines(std::string_view name) const { return bodies_.contains(name); }
  /// The names that they read, also through macros, and that a header could define.
  std::set<std::string_view> open_names() const;

 private:
  using Line = std::span<const Token>;
  /// From an `#if` to its `#endif`.
  struct Group {
    std::vector<Line> conditions;
    std::vector<std::string_view> macros;  // that it defines or undefines
    bool has_code = false;
  };

  void read(std::span<const Token> tokens);

  std::vector<Group> groups_;
  std::multimap<std::string_view, Line> bodies_;
  std::set<std::string_view> given_, in_code_;
  std::vector<std::vector<Token>> values_;  // of the given macros
};

}  // namespace varitune
