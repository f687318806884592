#include "core/store/journal.hpp"

#include <unordered_map>

#include <algorithm>
#include <chrono>
#include "core/store/journal_file.hpp"
#include "core/store/journal_line.hpp"

namespace varitune {

std::string trial_key(std::string_view context, const Configuration& parameters) {
  return std::string(context) + '/' + parameters.key();
}

bool is_incorrect(const Outcome& outcome) {
  return !outcome.retry &&
         (outcome.status == Status::wrong_result || outcome.status == Status::fault);
}

bool spelt_alike(const Values& a, const Values& b) {
  return a.size() == b.size() && std::ranges::all_of(a, [&](const Values::Entry& entry) {
           const Value* other = b.find(entry.first);
           return other != nullptr && *other == entry.second &&
                  other->is_real() == entry.second.is_real();
         });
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
    Trial& kept = trials[entry->second];
    const bool is_same =
        spelt_alike(kept.problem, trial.problem) && spelt_alike(kept.parameters, trial.parameters);
    if (supersedes(trial.outcome, is_same && is_incorrect(kept.outcome))) kept = std::move(trial);
  });
  return trials;
}

JournalWriter::JournalWriter(Path path) : path_(std::move(path)) {
  const JournalLock can_be_written(path_);
}

void JournalWriter::append(const Trial& trial) { append(std::span(&trial, 1)); }

void JournalWriter::append(std::span<const Trial> trials) {
  std::string lines;
  for (const Trial& trial : trials)
    lines.append(lines.empty() ? "" : "\n").append(format_line(trial));
  if (!lines.empty()) JournalLock(path_).append(lines);
}

std::int64_t milliseconds_now() {
  const auto since = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(since).count();
}

}  // namespace varitune
