#pragma once

#include <string>
#include <string_view>

namespace varitune::recorded {

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1F\x8B"); }

/// Throws InputError, naming `file`, where it is damaged or unpacks to more than `most` bytes.
std::string gunzip(std::string_view bytes, const std::string& file, std::size_t most);

}  // namespace varitune::recorded
