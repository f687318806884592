#include "core/source/tokens.hpp"

#include <algorithm>
#include <string>

namespace varitune {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_(source) {}

  std::vector<Token> run() {
    tokens_.reserve(source_.size() / 6);
    for (bool new_line = true;; new_line = false) {
      new_line |= skip_space();
      if (at_ >= source_.size()) return std::move(tokens_);
      const std::size_t start = at_;
      const Token::Kind kind = read(new_line);
      tokens_.push_back({kind, source_.substr(start, at_ - start), new_line});
    }
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }

  void skip_past(std::string_view end, std::size_t from) {
    const std::size_t found = source_.find(end, from);
    at_ = found == none ? source_.size() : found + end.size();
  }

  /// Returns whether a line ended.
  bool skip_space() {
    bool new_line = false;
    while (at_ < source_.size()) {
      const char c = peek();
      if (c == '\\' && peek(1) == '\n') {
        at_ += 2;
      } else if (c == '/' && peek(1) == '*') {
        skip_past("*/", at_ + 2);
      } else if (c == '/' && peek(1) == '/') {
        do {
          skip_past("\n", at_);
        } while (at_ < source_.size() && source_[at_ - 2] == '\\');
        new_line = true;
      } else if (static_cast<unsigned char>(c) <= ' ') {
        new_line |= c == '\n';
        ++at_;
      } else {
        break;
      }
    }
    return new_line;
  }

  bool expects_header() const {
    if (tokens_.size() < 2) return false;
    const Token& last = tokens_.back();
    const Token& before = tokens_[tokens_.size() - 2];
    return (opens_directive(before) && (last.is("include") || last.is("include_next"))) ||
           (before.text.starts_with("__has_include") && last.is("("));
  }

  Token::Kind read(bool new_line) {
    const char c = peek();
    if ((c == '"' || c == '<') && !new_line && expects_header() && read_header()) {
      return Token::Kind::header;
    }
    if (c == '"' || c == '\'') return read_literal();
    if (is_digit(c) || (c == '.' && is_digit(peek(1)))) return read_number();
    if (is_word_character(c)) return read_word();
    at_ += (c == '#' || c == ':') && peek(1) == c ? 2 : 1;
    return Token::Kind::mark;
  }

  bool read_header() {
    const std::size_t end = source_.find_first_of(peek() == '<' ? ">\n" : "\"\n", at_ + 1);
    if (end == none || source_[end] == '\n') return false;
    at_ = end + 1;
    return true;
  }

  /// An unmatched quote, as in the prose of an `#error` or an `#if 0`, ends with its line.
  Token::Kind read_literal() {
    const char quote = source_[at_++];
    while (at_ < source_.size() && peek() != quote && peek() != '\n') at_ += peek() == '\\' ? 2 : 1;
    at_ = std::min(at_ + (peek() == quote ? 1 : 0), source_.size());
    return Token::Kind::literal;
  }

  Token::Kind read_number() {
    while (is_word_character(peek()) || peek() == '.' ||
           (peek() == '\'' && is_word_character(peek(1)))) {
      ++at_;
    }
    return Token::Kind::number;
  }

  Token::Kind read_word() {
    const std::size_t start = at_;
    while (is_word_character(peek())) ++at_;
    const std::string_view word = source_.substr(start, at_ - start);
    const bool raw = word == "R" || word == "LR" || word == "uR" || word == "UR" || word == "u8R";
    if (!raw || peek() != '"') return Token::Kind::word;
    constexpr std::size_t longest_delimiter = 16;
    const std::size_t length = source_.substr(at_ + 1, longest_delimiter + 1).find('(');
    if (length == none) return Token::Kind::word;
    skip_past(std::string(")").append(source_.substr(at_ + 1, length)) + '"', at_ + 1 + length);
    return Token::Kind::literal;
  }

  std::string_view source_;
  std::size_t at_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) { return Lexer(source).run(); }

std::vector<std::string_view> words_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    while (at < text.size() && is_word_character(text[at])) ++at;
    if (at > start) words.push_back(text.substr(start, at - start));
  }
  return words;
}

bool has_word_with(std::string_view source, std::string_view part) {
  return source.find(part) != none &&
         std::ranges::any_of(tokenize(source), [&](const Token& token) {
           return token.kind != Token::Kind::literal && token.text.find(part) != none;
         });
}

std::string edited(std::string_view text, Edits edits) {
  std::ranges::sort(edits, {}, [](const auto& edit) { return edit.first.data(); });
  std::string result;
  std::size_t copied = 0;
  for (const auto& [part, replacement] : edits) {
    const std::size_t start = part.data() - text.data();
    if (start < copied) continue;
    result.append(text, copied, start - copied).append(replacement);
    copied = start + part.size();
  }
  return result.append(text, copied);
}

}  // namespace varitune
