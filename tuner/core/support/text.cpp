#include "core/support/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <numeric>

namespace varitune {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replace = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replace, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

std::string three_digits(double value, std::string_view unit) {
  return fmt::format("{:.{}f} {}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0, unit);
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\f\v";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t at; (at = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

bool is_among(std::string_view word, std::string_view list) {
  for (std::size_t end = 0; end != list.npos; list.remove_prefix(end + 1)) {
    end = list.find(' ');
    if (list.substr(0, end) == word) return true;
  }
  return false;
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string double_quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::optional<std::string> take_double_quoted(std::string_view& rest) {
  if (!rest.starts_with('"')) return std::nullopt;
  std::string text;
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest.substr(at).starts_with(R"("")")) {
      ++at;
    } else if (rest[at] == '"') {
      rest.remove_prefix(at + 1);
      return text;
    }
    text += rest[at];
  }
  return std::nullopt;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const unsigned char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    literal += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return literal + '"';
}

std::string suggestion(std::string_view name, std::span<const std::string> known) {
  constexpr std::size_t longest = 64;  // keeps the quadratic distance cheap on any input
  const std::string wanted = to_lower(name.substr(0, longest));
  const std::string* nearest = nullptr;
  std::size_t least = SIZE_MAX;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(wanted, to_lower(candidate.substr(0, longest)));
    if (distance < least) least = distance, nearest = &candidate;
  }
  return nearest ? fmt::format(" (did you mean '{}'?)", *nearest) : "";
}

std::optional<double> parse_duration(std::string_view text) {
  static const std::map<std::string_view, double> units{{"", 1},   {"ms", 1e-3}, {"s", 1},
                                                        {"m", 60}, {"min", 60},  {"h", 3600}};
  double amount = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), amount);
  const auto unit = units.find(trim(text.substr(end - text.data())));
  if (error != std::errc{} || unit == units.end() || !std::isfinite(amount) || amount <= 0)
    return std::nullopt;
  return amount * unit->second;
}

std::string format_time(double microseconds) {
  if (microseconds < 999.5) return three_digits(microseconds, "µs");
  if (microseconds < 999.5e3) return three_digits(microseconds / 1e3, "ms");
  return three_digits(microseconds / 1e6, "s");
}

std::string format_ratio(double ratio) {
  return fmt::format("{:.{}f}×", ratio, ratio < 1.195 ? 2 : ratio < 9.95 ? 1 : 0);
}

std::string format_share(double share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  return fmt::format("{:.{}f}%", 100 * share, share > 0 && share < 0.0995 ? 1 : 0);
}

std::string printable(std::string_view text) {
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    // U+0080 to U+009F are controls too.
    const bool is_wide = byte == 0xC2 && at + 1 < text.size() && (text[at + 1] & 0xE0) == 0x80;
    if (is_wide) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++at]));
    } else if ((byte < 0x20 && byte != '\n' && byte != '\t') || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += text[at];
    }
  }
  return shown;
}

std::string format_count(std::uint64_t count) {
  return fmt::format("{}", fmt::group_digits(count));
}

std::string plural(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return plural(bytes, "byte");
  auto size = static_cast<double>(bytes);
  for (const char* unit : {"KiB", "MiB", "GiB"}) {
    size /= 1024;
    if (size < 1024) return three_digits(size, unit);
  }
  return three_digits(size / 1024, "TiB");
}

}  // namespace varitune
