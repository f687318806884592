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

}  // namespace varitune
