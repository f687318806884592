// A kernel or symbol that the source does not have. Both compilers word it alike, so that it can
// be told from other compile errors: it is a mistake in the space, not in one variant.
#pragma once

#include <string>
#include <string_view>

namespace varitune {

inline constexpr std::string_view missing_name_words = "error: cannot find the ";

/// `name` is as in "kernel 'blur'".
inline std::string missing_name_log(std::string_view source, std::string_view name,
                                    std::string_view cause) {
  return std::string(source)
      .append(": ")
      .append(missing_name_words)
      .append(name)
      .append(": ")
      .append(cause);
}

inline bool is_missing_name(std::string_view log) {
  return log.find(missing_name_words) != std::string_view::npos;
}

}  // namespace varitune
