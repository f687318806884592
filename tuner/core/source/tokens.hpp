// Just enough of a C++ lexer to find includes, names and signatures. It accepts any bytes.
#pragma once

#include <string_view>
#include <vector>

namespace varitune {

struct Token {
  /// `header` is the `"name"` or `<name>` of an include. A `mark` is `##`, `::` or one character.
  enum class Kind { word, number, literal, header, mark } kind;
  std::string_view text;  // points into the source
  bool starts_line;       // comments and continued lines do not start one

  bool is(std::string_view other) const { return text == other; }
};

/// Leaves out comments and white space.
std::vector<Token> tokenize(std::string_view source);

/// Whether the token is the `#` that opens a preprocessor directive.
inline bool opens_directive(const Token& token) { return token.starts_line && token.is("#"); }

inline bool is_word_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

/// Each run of word characters.
std::vector<std::string_view> words_in(std::string_view text);

}  // namespace varitune
