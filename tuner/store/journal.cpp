#include "store/journal.hpp"

#include <unordered_map>

#include "store/journal_file.hpp"
#include "store/journal_line.hpp"

namespace varitune {

std::string trial_key(std::string_view context, const Configuration& parameters) {
  return std::string(context) + '/' + parameters.key();
}

void scan_journal(const Path& path, const Warn& warn, const std::function<void(Trial&&)>& take) {
  scan_lines(path, warn, [&](std::string_view /*line*/, Trial&& trial) { take(std::move(trial)); });
}

std::vector<Trial> read_journal(const Path& path, const Warn& warn) {
  std::vector<Trial> trials;
  std::unordered_map<std::string, std::size_t> positions;
  scan_journal(path, warn, [&](Trial&& trial) {
    const auto [entry, is_new] =
        positions.try_emplace(trial_key(trial.context, trial.parameters), trials.size());
    if (is_new) trials.emplace_back();
    trials[entry->second] = std::move(trial);
  });
  return trials;
}

JournalWriter::JournalWriter(Path path) : path_(std::move(path)) {
  const JournalLock can_be_written(path_);
}

void JournalWriter::append(const Trial& trial) {
  const std::string line = format_line(trial);
  JournalLock(path_).append(line);
}

}  // namespace varitune
