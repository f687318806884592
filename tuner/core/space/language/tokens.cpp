#include "core/space/language/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune::language {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool is_word(char c) { return is_letter(c) || is_digit(c); }

Datum integer_of(std::string_view digits, int base, std::string_view written) {
  Integer value = 0;
  if (digits.empty()) throw InputError(fmt::format("'{}' is not a number", written));
  for (const char c : digits) {
    const int digit = is_digit(c) ? c - '0' : is_letter(c) ? c - 'a' + 10 : base;
    if (digit >= base) throw InputError(fmt::format("'{}' is not a number", abridge(written)));
    if (__builtin_mul_overflow(value, Integer{base}, &value) ||
        __builtin_add_overflow(value, Integer{digit}, &value)) {
      throw InputError(abridge(written) + " is too large");
    }
  }
  return Datum(value);
}

Datum number_of(std::string_view written) {
  std::string digits = to_lower(written);
  std::erase(digits, '_');
  for (const auto& [prefix, base] : {std::pair{"0x", 16}, {"0o", 8}, {"0b", 2}}) {
    if (digits.starts_with(prefix)) return integer_of(digits.substr(2), base, written);
  }
  if (digits.find_first_of(".e") == std::string::npos) {
    const Datum decimal = integer_of(digits, 10, written);
    if (digits[0] == '0' && decimal.truth()) {
      throw InputError(fmt::format("'{}' has a leading zero; octal is 0o17", abridge(written)));
    }
    return decimal;
  }
  double real = 0;
  const char* last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, real);
  if (end != last) throw InputError(fmt::format("'{}' is not a number", abridge(written)));
  if (error != std::errc{}) throw InputError(abridge(written) + " is past the range of float64");
  return Datum(real);
}

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  Token next() {
    while (peek() == ' ' || peek() == '\t' || peek() == '\n' || peek() == '\r') ++at_;
    start_ = at_;
    if (at_ == text_.size()) return {Token::Kind::end, start_};
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) return number();
    if (is_letter(peek())) return word();
    return peek() == '\'' || peek() == '"' ? string() : symbol();
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0';
  }
  std::string taken() const { return std::string(text_.substr(start_, at_ - start_)); }

  Token number() {
    const bool hexadecimal = peek(1) == 'x' || peek(1) == 'X';
    while (is_word(peek()) || peek() == '.') {
      const bool exponent = !hexadecimal && (peek() == 'e' || peek() == 'E');
      at_ += exponent && (peek(1) == '+' || peek(1) == '-') ? 2 : 1;
    }
    return {Token::Kind::constant, start_, taken(), number_of(taken())};
  }

  Token word() {
    while (is_word(peek()) || (peek() == '.' && is_letter(peek(1)))) ++at_;
    const std::string text = taken();
    const bool yes = text == "True" || text == "true";
    if (yes || text == "False" || text == "false") {
      return {Token::Kind::constant, start_, text, Datum(yes)};
    }
    return {is_keyword(text) ? Token::Kind::symbol : Token::Kind::name, start_, text};
  }

  Token string() {
    const char quote = text_[at_++];
    std::string content;
    for (; peek() != quote; content += text_[at_++]) {
      if (at_ >= text_.size()) {
        throw InputError(fmt::format("the string at character {} is not closed", start_ + 1));
      }
      if (peek() == '\\' && (peek(1) == '\\' || peek(1) == '\'' || peek(1) == '"')) ++at_;
    }
    ++at_;
    return {Token::Kind::string, start_, std::move(content)};
  }

  Token symbol() {
    constexpr std::array<std::string_view, 10> pairs{
        "**", "//", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||"};
    const bool pair = std::find(pairs.begin(), pairs.end(), text_.substr(at_, 2)) != pairs.end();
    at_ += pair ? 2 : 1;
    while ((peek() & 0xC0) == 0x80) ++at_;  // the rest of a UTF-8 character
    std::string text = taken();
    if (text == "&&") text = "and";
    if (text == "||") text = "or";
    if (text == "!") text = "not";
    return {Token::Kind::symbol, start_, std::move(text)};
  }

  std::string_view text_;
  std::size_t start_ = 0;
  std::size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view text) {
  Scanner scanner(text);
  std::vector<Token> tokens;
  do {
    tokens.push_back(scanner.next());
  } while (tokens.back().kind != Token::Kind::end);
  return tokens;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && is_letter(text[0]) && std::all_of(text.begin(), text.end(), is_word);
}

bool is_keyword(std::string_view text) {
  constexpr std::array<std::string_view, 11> keywords{
      "and", "or", "not", "in", "if", "else", "for", "True", "False", "true", "false"};
  return std::find(keywords.begin(), keywords.end(), text) != keywords.end();
}

}  // namespace varitune::language
