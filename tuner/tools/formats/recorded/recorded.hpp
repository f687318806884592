// Reads recorded results for `tune replay`. docs/search.md describes the formats.
#pragma once

#include "core/store/journal.hpp"
#include "tune/search/recording.hpp"

namespace varitune {

struct RecordedProblem {
  Problem problem;  // empty unless the file is a journal
  Recording recording;
};

/// Reads a CSV file, a journal, T4 results or a Kernel Tuner cache, telling them apart by content.
/// Each may be packed with gzip.
/// There is at least one problem, each with at least one row. Throws InputError.
std::vector<RecordedProblem> read_recorded(const Path& path, const Warn& warn);

/// `text` is decoded already, and `file` is for messages. Both throw InputError.
Recording parse_csv(std::string_view text, const std::string& file, const Warn& warn);
Recording parse_peer_results(std::string_view text, const std::string& file, const Warn& warn);

// What the readers share.
namespace recorded {

/// The microseconds in a unit such as "ms" or "Microseconds".
std::optional<double> microseconds_in(std::string_view unit);

/// Adds a row, or returns false where its parameters are not those of the rows before it.
bool add_row(Recording& recording, const Configuration& configuration,
             std::optional<double> time_us);

inline bool is_gzip(std::string_view bytes) { return bytes.starts_with("\x1F\x8B"); }

/// Throws InputError, naming `file`, where it is damaged or unpacks to more than `most` bytes.
std::string gunzip(std::string_view bytes, const std::string& file, std::size_t most);

}  // namespace recorded
}  // namespace varitune
