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

/// Without a byte-order mark, the zero bytes of a leading ASCII character give the encoding away.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.size() < 2) return nullptr;
  if (bytes.starts_with("\0\0"sv)) return "UTF-32BE";
  if (bytes.size() >= 4 && bytes.substr(2, 2) == "\0\0"sv) return "UTF-32LE";
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return "UTF-16LE";
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return "UTF-16BE";
  return nullptr;
}

}  // namespace

std::string decode_text(std::string_view bytes, std::string_view file) {
  if (bytes.empty()) return {};
  const char* wide = wide_encoding(bytes);
  std::optional<std::string> decoded = convert(bytes, wide ? wide : "UTF-8");
  if (!decoded && !wide) {
    // Windows-1252 leaves five bytes undefined, which comments in other encodings may hold.
    std::string defined(bytes);
    std::ranges::replace_if(
        defined, [](char c) { return "\x81\x8D\x8F\x90\x9D"sv.find(c) != std::string_view::npos; },
        '?');
    decoded = convert(defined, "WINDOWS-1252");
  }
  if (!decoded || decoded->find('\0') != std::string::npos) {
    throw InputError(fmt::format("{}: this is not a text file, or it is damaged", file));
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
