#pragma once

#include <charconv>
#include <cstdint>
#include <string>
#include <string_view>

namespace varitune {

/// Sends a SAX reader the events of JSON in the plainest form, which nearly every line of a journal
/// has: objects of numbers, booleans and printable ASCII, with no spaces. It does so several times
/// faster than the full parser, which is for whatever this refuses.
template <typename Reader>
class PlainJson {
 public:
  PlainJson(std::string_view text, Reader& reader) : rest_(text), reader_(reader) {}

  bool read() { return object(2) && rest_.empty(); }

 private:
  bool skip(std::string_view word) {
    if (rest_.empty() || rest_[0] != word[0] || (word.size() > 1 && !rest_.starts_with(word)))
      return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool object(int depth) {
    if (depth == 0 || !skip("{") || !reader_.start_object(0)) return false;
    if (skip("}")) return reader_.end_object();
    do {
      if (!text() || !reader_.key(text_) || !skip(":") || !value(depth)) return false;
    } while (skip(","));
    return skip("}") && reader_.end_object();
  }

  bool value(int depth) {
    if (rest_.starts_with('{')) return object(depth - 1);
    if (rest_.starts_with('"')) return text() && reader_.string(text_);
    if (skip("true")) return reader_.boolean(true);
    if (skip("false")) return reader_.boolean(false);
    return number();
  }

  bool text() {
    if (!skip("\"")) return false;
    std::size_t size = 0;
    for (; size < rest_.size() && rest_[size] != '"'; ++size) {
      if (rest_[size] < ' ' || rest_[size] > '~' || rest_[size] == '\\') return false;
    }
    text_.assign(rest_.data(), size);
    rest_.remove_prefix(size);
    return skip("\"");
  }

  std::size_t digits_end(std::size_t at) const {
    while (at < rest_.size() && rest_[at] >= '0' && rest_[at] <= '9') ++at;
    return at;
  }

  bool number() {
    const std::size_t whole = digits_end(0);
    if (whole == 0 || (whole > 1 && rest_[0] == '0')) return false;
    const bool is_real = whole < rest_.size() && rest_[whole] == '.';
    const std::size_t end = is_real ? digits_end(whole + 1) : whole;
    const auto parse = [&](auto& into) {
      const auto status = std::from_chars(rest_.data(), rest_.data() + end, into).ec;
      rest_.remove_prefix(end);
      return status == std::errc{};
    };
    std::uint64_t integer = 0;
    double real = 0;
    return is_real ? end > whole + 1 && parse(real) && reader_.number_float(real, text_)
                   : parse(integer) && reader_.number_unsigned(integer);
  }

  std::string_view rest_;
  Reader& reader_;
  std::string text_;
};

}  // namespace varitune
