#include "tools/formats/recorded/recorded.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include <varitune/error.hpp>

#include "core/support/encoding.hpp"
#include "core/support/text.hpp"
#include "tools/formats/recorded/gzip.hpp"
#include "tools/formats/recorded/rows.hpp"

namespace varitune {
namespace {

/// A journal keeps the trials of earlier sources and settings too. Their times do not compare with
/// the present ones, so of each problem only those in the context of its last trial count.
std::vector<RecordedProblem> read_trials(const Path& path, const Warn& warn) {
  std::vector<std::vector<Trial>> groups;
  std::map<std::string, std::size_t> group_of;
  scan_journal(path, warn, [&](Trial&& trial) {
    const auto [entry, is_new] = group_of.try_emplace(trial.problem.key(), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(std::move(trial));
  });
  if (groups.empty())
    throw InputError(fmt::format("{}: this journal has no trials", path.string()));

  std::vector<RecordedProblem> problems;
  for (const std::vector<Trial>& trials : groups) {
    const Trial& last = trials.back();
    Recording recording;
    recorded::add_row(recording, last.parameters, std::nullopt);  // settles the parameters
    std::size_t outdated = 0;
    for (const Trial& trial : trials) {
      const Outcome& outcome = trial.outcome;
      std::optional<double> time;
      if (outcome.status == Status::ok && outcome.timing) time = outcome.timing->time_us;
      if (trial.context != last.context || !recorded::add_row(recording, trial.parameters, time)) {
        ++outdated;
      }
    }
    recording.rows.erase(recording.rows.begin());
    if (outdated > 0) {
      warn(fmt::format("{}: left out {} of earlier sources or settings{}{}", path.string(),
                       plural(outdated, "trial"), last.problem.empty() ? "" : " for ",
                       last.problem.text()));
    }
    problems.push_back({last.problem, std::move(recording)});
  }
  return problems;
}

/// A journal is read from a file, so this one is put into one. Messages name the original.
std::vector<RecordedProblem> read_unpacked_trials(std::string_view text, const std::string& file,
                                                  const Warn& warn) {
  const TemporaryFolder folder;
  const std::string copy = folder.path() / "journal";
  write_file(copy, text);
  const auto renamed = [&](const std::string& message) {
    return message.starts_with(copy) ? file + message.substr(copy.size()) : message;
  };
  try {
    return read_trials(copy, [&](const std::string& message) { warn(renamed(message)); });
  } catch (const InputError& error) {
    throw InputError(renamed(error.what()));
  }
}

bool is_journal(const Path& path, std::string_view text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  const auto has = [&](std::string_view key) { return line.find(key) != std::string_view::npos; };
  return path.extension() == ".jsonl" ||
         (line.starts_with('{') && has("\"context\"") && has("\"parameters\""));
}

void refuse_archives(std::string_view bytes, const std::string& file) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    throw InputError(fmt::format("{}: this is a workbook or an archive; save it as CSV", file));
  }
}

}  // namespace

std::vector<RecordedProblem> read_recorded(const Path& path, const Warn& warn) {
  const std::string file = path.string();
  constexpr std::size_t most_unpacked = std::size_t{2} << 30;
  std::string bytes = read_file(path);
  const bool is_packed = recorded::is_gzip(bytes);
  if (is_packed) bytes = recorded::gunzip(bytes, file, most_unpacked);
  // Before decoding, since a crash can leave bytes in a journal that are not text.
  if (is_journal(path.extension() == ".gz" ? path.stem() : path, bytes)) {
    return is_packed ? read_unpacked_trials(bytes, file, warn) : read_trials(path, warn);
  }
  refuse_archives(bytes, file);
  const std::string text = decode_text(bytes, file);
  std::vector<RecordedProblem> problems(1);
  problems[0].recording = trim(text).starts_with('{') ? parse_peer_results(text, file, warn)
                                                      : parse_csv(text, file, warn);
  if (problems[0].recording.rows.empty()) {
    throw InputError(fmt::format("{}: this file has no results", file));
  }
  return problems;
}

}  // namespace varitune
