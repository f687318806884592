// Small string helpers, and the wording of quantities. None depends on the locale.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace varitune {

std::string_view trim(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string to_lower(std::string_view text);

/// " (did you mean 'x'?)" with the known name nearest to `name`; empty where none is known.
std::string suggestion(std::string_view name, std::span<const std::string> known);

/// "2.08 µs", "17.6 ms", "1.20 s".
std::string format_time(double microseconds);
/// "349,853".
std::string format_count(std::uint64_t count);
/// "1 trial", "2,000 trials".
std::string plural(std::uint64_t count, std::string_view noun);
/// "512 bytes", "48.0 KiB", "1.50 GiB".
std::string format_bytes(std::uint64_t bytes);

}  // namespace varitune
