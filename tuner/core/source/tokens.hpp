// Just enough of a C++ lexer to find includes, names and signatures. It accepts any bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace varitune {

struct Token {
  /// `header` is the `"name"` or `<name>` of an include. A `mark` is `##`, `::` or one character.
  enum class Kind { word, number, literal, header, mark } kind;
  std::string_view text;    // points into the source
  bool starts_line;         // comments and continued lines do not start one
  bool from_macro = false;  // it stands in for a macro's use, and points into its definition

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

/// Whether some word or included name has `part` in it. Comments and strings do not count.
bool has_word_with(std::string_view source, std::string_view part);

/// Parts of a text, each with what takes its place. One that overlaps an earlier part is ignored.
using Edits = std::vector<std::pair<std::string_view, std::string>>;
std::string edited(std::string_view text, Edits edits);

}  // namespace varitune
