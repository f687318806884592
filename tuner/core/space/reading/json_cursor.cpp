#include "core/space/reading/json_cursor.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/space/language/datum.hpp"
#include "core/space/limits.hpp"
#include "core/support/encoding.hpp"
#include "core/support/json.hpp"

namespace varitune::reading {
namespace {

using language::abridge;

constexpr std::string_view no_break_space = "\xC2\xA0";

template <typename T>
std::errc read_number(std::string_view text, T& number) {
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return end == text.data() + text.size() ? error : std::errc::invalid_argument;
}

/// What the writer probably meant.
std::string_view hint(std::string_view found) {
  if (found.starts_with("'")) return " (strings need double quotes)";
  if (found.starts_with("“") || found.starts_with("”") || found.starts_with("„")) {
    return " (a typographic quote, where JSON needs a plain one)";
  }
  if (found.starts_with("#")) return " (comments start with //)";
  if (found == "True" || found == "False" || found == "TRUE" || found == "FALSE") {
    return " (JSON has true and false)";
  }
  if (found.starts_with("\\rtf")) return " (this is rich text: save it as plain text)";
  return "";
}

}  // namespace

JsonCursor::JsonCursor(std::string_view bytes, std::string_view file)
    : text_(decode_text(bytes, file)), file_(file) {
  skip_blanks();
  if (at_ == text_.size()) throw InputError(file_ + ": the file is empty");
}

Position JsonCursor::position() {
  for (; counted_ < at_; ++counted_) {
    if (text_[counted_] == '\n') {
      position_ = {position_.line + 1, 1};
    } else if ((text_[counted_] & 0xC0) != 0x80) {
      ++position_.column;
    }
  }
  return position_;
}

void JsonCursor::fail(Position where, std::string_view cause) const {
  throw InputError(fmt::format("{}:{}:{}: {}", file_, where.line, where.column, cause));
}

void JsonCursor::unexpected(std::string_view wanted) {
  if (at_ == text_.size()) fail(position(), fmt::format("expected {}, but the file ends", wanted));
  const std::string found = word().empty() ? std::string(1, peek()) : abridge(word());
  fail(position(), fmt::format("expected {}, found '{}'{}", wanted, found, hint(found)));
}

void JsonCursor::skip_blanks() {
  for (;;) {
    const std::string_view rest = std::string_view(text_).substr(at_);
    if (peek() == ' ' || peek() == '\n' || peek() == '\t' || peek() == '\r') {
      ++at_;
    } else if (rest.starts_with(no_break_space)) {  // text copied from a web page has these
      at_ += no_break_space.size();
    } else if (rest.starts_with("//")) {
      at_ += std::min(rest.find('\n'), rest.size());
    } else if (rest.starts_with("/*")) {
      const std::size_t end = rest.find("*/", 2);
      if (end == std::string_view::npos) fail(position(), "this comment is not closed");
      at_ += end + 2;
    } else {
      return;
    }
  }
}

JsonCursor::Kind JsonCursor::next() {
  skip_blanks();
  return peek() == '{' ? Kind::object : peek() == '[' ? Kind::list : Kind::scalar;
}

std::string_view JsonCursor::word() const {
  const std::size_t end = text_.find_first_of(" \t\r\n,:[]{}\"/\xC2", at_ + (peek() == '\xC2'));
  return std::string_view(text_).substr(at_, end - at_);
}

std::optional<Value> JsonCursor::scalar() {
  if (peek() == '"') return string();
  const std::string_view text = word();
  const auto taken = [&](std::optional<Value> value) {
    at_ += text.size();
    return value;
  };
  if (text == "null") return taken(std::nullopt);
  if (text == "true" || text == "false") return taken(text == "true");
  if (std::int64_t whole = 0; read_number(text, whole) == std::errc{}) return taken(whole);
  if (std::uint64_t whole = 0; read_number(text, whole) == std::errc{}) return taken(whole);
  double real = 0;
  const std::errc error = read_number(text, real);
  if (error == std::errc::invalid_argument) unexpected("a value");
  if (error != std::errc{} || text.find_first_not_of("-0123456789") == std::string_view::npos) {
    fail(position(), abridge(text) + " does not fit 64 bits");
  }
  return taken(real);
}

std::string JsonCursor::string() {
  const Position start = position();
  const std::size_t from = at_;
  std::map<std::size_t, std::size_t> backslashes;  // from `quoted` to `text_`
  std::string quoted = "\"";
  for (++at_; peek() != '"'; ++at_) {
    if (peek() == '\\') {
      backslashes[quoted.size()] = at_;
      quoted += text_[at_++];
    }
    if (at_ == text_.size() || peek() == '\n') fail(start, "this string is not closed on its line");
    // JSON has no tabs in strings, but people type them.
    const auto code = static_cast<unsigned char>(peek());
    code < ' ' ? quoted += fmt::format("\\u{:04x}", code) : quoted += peek();
  }
  ++at_;
  if (!is_utf8(quoted)) fail(start, "this string is not UTF-8; save the file as UTF-8");
  if (quoted.find('\\') == std::string::npos) return quoted.substr(1);
  try {
    return Json::parse(quoted + '"').get<std::string>();
  } catch (const Json::parse_error& error) {
    backslashes[0] = from;
    at_ = std::prev(backslashes.lower_bound(error.byte))->second;
    fail(position(),
         "a backslash starts no known escape, or half of a surrogate pair (write paths with / or "
         "\\\\)");
  }
}

void JsonCursor::sequence(char closing, const std::function<void()>& read) {
  const Position start = position();
  if (++depth_ > limits::nesting) {
    fail(start, fmt::format("lists and objects are nested more than {} deep", limits::nesting));
  }
  ++at_;
  for (skip_blanks(); peek() != closing; skip_blanks()) {
    read();
    skip_blanks();
    if (peek() == closing) break;
    if (peek() != ',') {
      unexpected(fmt::format("',' or the '{}' for line {}", closing, start.line));
    }
    ++at_;
  }
  ++at_;
  --depth_;
}

void JsonCursor::list(const std::function<void()>& read) { sequence(']', read); }

void JsonCursor::object(const std::function<void(std::string, Position)>& read) {
  std::map<std::string, std::uint32_t> lines;
  sequence('}', [&] {
    if (peek() != '"') unexpected("a key in double quotes");
    const Position where = position();
    std::string key = string();
    if (const auto [first, added] = lines.emplace(key, where.line); !added) {
      fail(where,
           fmt::format("the key '{}' is repeated from line {}", abridge(key), first->second));
    }
    skip_blanks();
    if (peek() != ':') unexpected("':'");
    ++at_;
    read(std::move(key), where);
  });
}

void JsonCursor::finish() {
  skip_blanks();
  if (at_ < text_.size()) unexpected("the end of the file");
}

}  // namespace varitune::reading
