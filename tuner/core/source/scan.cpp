#include "core/source/scan.hpp"

namespace varitune {
namespace {

/// Whether a backslash at the end of a line splits one word into these two.
bool spliced(const Token& first, const Token& second) {
  const char* gap = first.text.data() + first.text.size();
  return second.text.data() - gap == 2 && *gap == '\\' && is_word_character(first.text.back()) &&
         is_word_character(second.text.front());
}

}  // namespace

Includes find_includes(std::span<const Token> tokens) {
  Includes includes;
  for (std::size_t i = 2; i < tokens.size(); ++i) {
    if (tokens[i].kind == Token::Kind::header) {
      const std::string_view keyword = tokens[i - (tokens[i - 1].is("(") ? 2 : 1)].text;
      (keyword.ends_with("_next") ? includes.next : includes.named)
          .push_back({tokens[i].text, keyword});
    } else if ((opens_directive(tokens[i - 2]) && tokens[i - 1].is("include")) ||
               (tokens[i - 2].is("__has_include") && tokens[i - 1].is("("))) {
      includes.computed = true;
    }
  }
  return includes;
}

void Vocabulary::add(std::span<const Token> tokens) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.kind == Token::Kind::word || token.kind == Token::Kind::number) {
      words_.insert(token.text);
      pastes_ |= i > 0 && spliced(tokens[i - 1], token);
    } else if (token.kind == Token::Kind::literal && i > 1 && tokens[i - 2].is("_Pragma")) {
      for (const std::string_view word : words_in(token.text)) words_.insert(word);
    }
    pastes_ |= token.is("##");
  }
}

bool Vocabulary::can_spell(std::string_view word, const Vocabulary& other) const {
  std::vector<bool> reached(word.size() + 1);
  reached[0] = true;
  for (std::size_t from = 0; from < word.size(); ++from) {
    if (!reached[from]) continue;
    if (word[from] >= '0' && word[from] <= '9') reached[from + 1] = true;
    for (std::size_t to = from + 1; to <= word.size(); ++to) {
      const std::string_view piece = word.substr(from, to - from);
      if (has(piece) || other.has(piece)) reached[to] = true;
    }
  }
  return reached.back();
}

}  // namespace varitune
