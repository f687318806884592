// Small string helpers, and the wording of quantities. None depends on the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace varitune {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string to_lower(std::string_view text);
/// Whether a word is in a list of them, such as "int long short".
bool is_among(std::string_view word, std::string_view list);

/// In double quotes, with each quote of its own doubled, as in CSV.
std::string double_quoted(std::string_view text);
/// Takes such a string from the front of `rest`. Nothing where no whole one is there.
std::optional<std::string> take_double_quoted(std::string_view& rest);
/// A C++ string literal. Its escapes are octal, which end by themselves as hexadecimal ones do not.
std::string string_literal(std::string_view text);

/// With control characters spelt as `\x1b`, so that a user's text cannot steer a terminal.
std::string printable(std::string_view text);

/// " (did you mean 'x'?)" with the known name nearest to `name`; empty where none is known.
std::string suggestion(std::string_view name, std::span<const std::string> known);

/// The seconds in "500ms", "30s", "5m" or "1h". Nothing unless it is such a time, above zero.
std::optional<double> parse_duration(std::string_view text);

/// "2.08 µs", "17.6 ms", "1.20 s".
std::string format_time(double microseconds);
/// "1.04×", "1.4×", "62×".
std::string format_ratio(double ratio);
/// "38%", "0.4%".
std::string format_share(double share);
/// "349,853".
std::string format_count(std::uint64_t count);
/// "1 trial", "2,000 trials".
std::string plural(std::uint64_t count, std::string_view noun);
/// "512 bytes", "48.0 KiB", "1.50 GiB".
std::string format_bytes(std::uint64_t bytes);

}  // namespace varitune
