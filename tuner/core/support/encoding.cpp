#include "core/support/encoding.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <optional>

#include <varitune/error.hpp>

namespace varitune {
namespace {

using namespace std::string_view_literals;

std::optional<std::string> convert(std::string_view bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (converter == reinterpret_cast<iconv_t>(-1)) return std::nullopt;
  std::string text(3 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

bool is_utf8(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; }) ||
         convert(text, "UTF-8");
}

std::string decode_source(std::string_view bytes, std::string_view file) {
  std::string text = decode_text(bytes, file);
  if (is_utf8(text)) return text;
  constexpr std::string_view unassigned = "\x81\x8D\x8F\x90\x9D";
  std::ranges::replace_if(
      text, [&](char c) { return unassigned.find(c) != unassigned.npos; }, '?');
  return convert(text, "WINDOWS-1252").value_or(text);
}

std::string decode_text(std::string_view bytes, std::string_view file) {
  std::optional<std::string> decoded(bytes);
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
    decoded = convert(bytes, "UTF-32");
  } else if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    decoded = convert(bytes, "UTF-16");
  }
  if (!decoded || decoded->find('\0') != std::string::npos) {
    throw InputError(fmt::format(
        "{}: this is not a text file in UTF-8, or in UTF-16 with a byte-order mark", file));
  }
  std::string& text = *decoded;
  std::size_t size = 0;
  for (std::size_t i = text.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') continue;
    text[size++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(size);
  return std::move(text);
}

}  // namespace varitune
