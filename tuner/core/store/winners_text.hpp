// The text of a winners file, in the format that winners.hpp explains.
#pragma once

#include <string>
#include <variant>

#include "core/store/winners.hpp"

namespace varitune {

std::string format_winners(const Winners& winners);
std::string format_result(const Result& result);

struct Damage {
  std::string cause;
};

/// A newer format is an InputError.
std::variant<Winners, Damage> parse_winners(std::string_view text, const Path& path);

/// As read_winners, for one who holds the lock and will write: a damaged file is moved aside.
std::optional<Winners> claim_winners(const Path& path, const Warn& warn);

/// What a winners file's `space_file` is relative to.
Path folder_above(const Path& cache);

/// Publishes the file durably, unless it has that text already.
void write_winners(const Path& path, const Winners& winners);

/// What a winners file keeps of a space: a space file that reads without any other file, and
/// says nothing of the machine that it was tuned on.
Json stored_space(const Space& space);

}  // namespace varitune
