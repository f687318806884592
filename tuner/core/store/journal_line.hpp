// One line of a journal, in the format that journal.hpp explains.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/store/journal.hpp"

namespace varitune {

inline constexpr std::uint64_t journal_format = 1;

/// Without its line end.
std::string format_line(const Trial& trial);

struct ParsedLine {
  std::uint64_t format = 0;    // 0 where the line does not say
  std::optional<Trial> trial;  // nothing where it is damaged
};

ParsedLine parse_line(std::string_view line);

}  // namespace varitune
