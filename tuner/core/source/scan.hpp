// What source text could include and which names it could read. Conditions are not evaluated, so
// the answers hold under any macros.
#pragma once

#include <span>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "core/source/tokens.hpp"

namespace varitune {

/// An `#include` or a `__has_include`. The views point into the source.
struct Include {
  std::string_view spelling;  // with its quotes or brackets
  std::string_view keyword = {};

  std::string_view name() const { return spelling.substr(1, spelling.size() - 2); }
  bool quoted() const { return spelling.front() == '"'; }
};

struct Includes {
  std::vector<Include> named;
  std::vector<Include> next;  // by `#include_next` or `__has_include_next`
  bool computed = false;      // whether a macro names some header
};

Includes find_includes(std::span<const Token> tokens);

/// The words of some text, which must outlive this.
class Vocabulary {
 public:
  void add(std::span<const Token> tokens);
  void add(std::string_view text) { add(tokenize(text)); }

  bool has(std::string_view word) const { return words_.contains(word); }
  /// Whether the text may join words into new ones.
  bool pastes() const { return pastes_; }
  /// Whether `word` is a sequence of this text's words, of `other`'s, and of digits.
  bool can_spell(std::string_view word, const Vocabulary& other) const;

 private:
  std::unordered_set<std::string_view> words_;
  bool pastes_ = false;
};

}  // namespace varitune
