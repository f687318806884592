#include "tools/formats/recorded/recorded.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include <varitune/error.hpp>

#include "core/space/automatic.hpp"
#include "core/space/limits.hpp"
#include "core/support/encoding.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

/// A journal keeps the trials of earlier sources and settings too. Their times do not compare with
/// the present ones, so of each problem only those in the context of its last trial count.
std::vector<RecordedProblem> read_trials(std::string_view text, const Path& path,
                                         const Warn& warn) {
  std::vector<std::vector<Trial>> groups;
  std::map<std::string, std::size_t> group_of;
  scan_journal(text, path, warn, [&](Trial&& trial) {
    if (is_rewritten(trial.parameters)) return;  // no strategy chooses among those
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

std::vector<RecordedProblem> read_any_format(const Path& path, const Warn& warn) {
  const std::string file = path.string();
  constexpr std::size_t most_unpacked = std::size_t{2} << 30;
  std::string bytes = read_file(path, most_unpacked);
  if (recorded::is_gzip(bytes)) bytes = recorded::gunzip(bytes, file, most_unpacked);
  // Before decoding, since a crash can leave bytes in a journal that are not text.
  if (is_journal(path.extension() == ".gz" ? path.stem() : path, bytes)) {
    return read_trials(bytes, path, warn);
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

}  // namespace

std::optional<double> recorded::microseconds_in(std::string_view unit) {
  // Published T4 files have "miliseconds". The micro signs are U+00B5, U+03BC and Excel's byte.
  static const std::map<std::string, double> units{
      {"ns", 1e-3}, {"nanoseconds", 1e-3}, {"us", 1},        {"µs", 1},
      {"μs", 1},    {"microseconds", 1},   {"ms", 1e3},      {"milliseconds", 1e3},
      {"s", 1e6},   {"miliseconds", 1e3},  {"seconds", 1e6}, {"\xB5s", 1}};
  const auto found = units.find(to_lower(trim(unit)));
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

bool recorded::add_row(Recording& recording, const Configuration& configuration,
                       std::optional<double> time_us) {
  if (recording.rows.empty()) {
    recording.parameters.clear();
    for (const auto& entry : configuration) recording.parameters.push_back(entry.first);
  }
  if (configuration.size() != recording.parameters.size()) return false;
  Recording::Row row{{}, time_us};
  row.values.reserve(configuration.size());
  for (const std::string& name : recording.parameters) {
    const Value* value = configuration.find(name);
    if (value == nullptr) return false;
    row.values.push_back(*value);
  }
  recording.rows.push_back(std::move(row));
  return true;
}

std::vector<RecordedProblem> read_recorded(const Path& path, const Warn& warn) {
  std::vector<RecordedProblem> problems = read_any_format(path, warn);
  constexpr std::size_t most = limits::parameters + limits::problem_values;
  for (const RecordedProblem& each : problems) {
    if (each.recording.parameters.size() <= most) continue;
    throw InputError(fmt::format("{}: it has {} parameters, and the limit is {}", path.string(),
                                 format_count(each.recording.parameters.size()), most));
  }
  return problems;
}

}  // namespace varitune
