#include "launch/ptx/syntax/tokens.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune::ptx {
namespace {

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
         c == '$' || c == '%';
}

}  // namespace

Tokens::Tokens(std::string_view text, std::string_view file) : text_(text), file_(file) {
  while (text_.ends_with('\0')) text_.remove_suffix(1);  // NVRTC and fat binaries count it
  scan();
}

void Tokens::skip_space() {
  while (at_ < text_.size()) {
    const char c = text_[at_];
    if (c == ' ' || c == '\t' || c == '\r' || c == '\n' || c == '\f') {
      line_ += c == '\n';
      ++at_;
    } else if (c == '/' && text_.substr(at_, 2) == "//") {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (c == '/' && text_.substr(at_, 2) == "/*") {
      const std::size_t close = text_.find("*/", at_ + 2);
      if (close == std::string_view::npos) fail(line_, "this comment never ends");
      line_ += static_cast<int>(std::count(&text_[at_], &text_[close], '\n'));
      at_ = close + 2;
    } else {
      return;
    }
  }
}

void Tokens::scan() {
  skip_space();
  const std::size_t start = at_, size = text_.size();
  Token::Kind kind = Token::punctuation;
  if (at_ == size) {
    kind = Token::end;
  } else if (text_[at_] == '"') {
    kind = Token::string;
    for (++at_; at_ < size && text_[at_] != '"' && text_[at_] != '\n'; ++at_) {
      if (text_[at_] == '\\' && at_ + 1 < size && text_[at_ + 1] != '\n') ++at_;
    }
    if (at_ == size || text_[at_++] != '"') fail(line_, "this string never ends");
  } else if (const char first = text_[at_++]; first == '.' || is_name_character(first)) {
    kind = first == '.' ? Token::directive : Token::word;
    while (at_ < size) {
      const char c = text_[at_];
      if (is_name_character(c) || (c == '.' && kind == Token::word)) {
        ++at_;
      } else if (c == ':' && text_.substr(at_, 2) == "::") {
        at_ += 2;
      } else {
        break;
      }
    }
  } else if (first < ' ' || first > '~') {
    fail(line_, fmt::format("the byte {:#04x} is no PTX", static_cast<unsigned char>(first)));
  }
  next_ = {kind, text_.substr(start, at_ - start), line_};
}

Token Tokens::take() {
  if (next_.kind == Token::end) fail(last_.line, "the text ends in the middle of a statement");
  last_ = next_;
  scan();
  return last_;
}

bool Tokens::accept(std::string_view text) {
  if (!at(text)) return false;
  take();
  return true;
}

void Tokens::expect(std::string_view text) {
  if (!accept(text)) fail_expecting(fmt::format("'{}'", text));
}

std::string_view Tokens::take_word(std::string_view what) {
  if (next_.kind != Token::word) fail_expecting(what);
  return take().text;
}

std::string Tokens::since(const Token& first) const {
  return {first.text.data(), last_.text.data() + last_.text.size()};
}

void Tokens::fail(int line, std::string_view cause) const {
  throw InputError(fmt::format("{}:{}: {}", file_, line, cause));
}

void Tokens::fail_expecting(std::string_view what) const {
  if (next_.kind == Token::end)
    fail(last_.line, fmt::format("expected {}, but the text ends", what));
  fail(next_.line, fmt::format("expected {}, but found '{}'", what, printable(next_.text)));
}

}  // namespace varitune::ptx
