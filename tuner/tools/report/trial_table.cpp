#include "tools/report/trial_table.hpp"

#include <algorithm>
#include <utility>

#include "core/space/automatic.hpp"
#include "core/support/text.hpp"

namespace varitune::report {

bool is_better(const Row& a, const Row& b) {
  return std::pair(!a.wins, a.timing.time_us) < std::pair(!b.wins, b.timing.time_us);
}

const Row* best_of(std::span<const Row* const> rows) {
  const Row* best = nullptr;
  for (const Row* row : rows) {
    if (row->ok() && (best == nullptr || is_better(*row, *best))) best = row;
  }
  return best;
}

Rows timed(Rows rows) {
  std::erase_if(rows, [](const Row* row) { return !row->ok() || row->timing.time_us <= 0; });
  return rows;
}

std::vector<Index> TrialTable::locate(const Configuration& configuration) {
  std::vector<Index> values;
  values.reserve(configuration.size());
  for (const Values::Entry& entry : configuration) {
    Index at = 0;
    while (at < columns.size() && columns[at].name != entry.first) ++at;
    if (at == columns.size()) columns.push_back({entry.first});
    Column& column = columns[at];
    const auto [position, is_new] =
        column.positions.try_emplace(entry.second, column.values.size());
    if (is_new) column.values.push_back(entry.second);
    if (at >= values.size()) values.resize(at + 1, none);
    values[at] = position->second;
  }
  return values;
}

Row& TrialTable::add(const Trial& trial) {
  const Outcome& outcome = trial.outcome;
  Row row{.values = locate(trial.parameters),
          .problem = problems.add(trial.problem.key(), trial.problem),
          .context = hashes.add(trial.context, trial.context),
          .fingerprint = hashes.add(trial.fingerprint, trial.fingerprint),
          .message = messages.add(outcome.message, printable(outcome.message)),
          .status = outcome.status,
          .timing = outcome.timing.value_or(Timing{}),
          .resources = outcome.resources,
          .finished = trial.finished,
          .validated = outcome.validated};
  std::u32string key(row.values.begin(), row.values.end());
  key += {row.context, row.problem};
  const auto [entry, is_new] = by_key_.try_emplace(std::move(key), rows.size());
  if (is_new) rows.emplace_back();
  // Counters are of the code, and so outlast a new time.
  if (row.ok()) row.measurements = rows[entry->second].measurements;
  if (!outcome.measurements.empty()) {
    Measurements all = outcome.measurements;
    if (row.measurements) all.insert(row.measurements->begin(), row.measurements->end());
    row.measurements = std::make_shared<Measurements>(std::move(all));
  }
  return rows[entry->second] = std::move(row);
}

Configuration TrialTable::configuration(const Row& row) const {
  Configuration named;
  named.reserve(row.values.size());
  for (Index at = 0; at < row.values.size(); ++at) {
    if (row.values[at] != none) named.set(columns[at].name, columns[at].values[row.values[at]]);
  }
  return named;
}

bool TrialTable::is_rewritten(const Row& row) const {
  for (Index at = 0; at < row.values.size(); ++at) {
    if (row.values[at] != none && is_automatic(columns[at].name)) return true;
  }
  return false;
}

std::vector<std::pair<Value, Rows>> TrialTable::group(const Rows& some, Index column) const {
  std::map<Index, Rows> by_position;
  for (const Row* row : some) {
    if (row->value(column) != none) by_position[row->value(column)].push_back(row);
  }
  std::vector<std::pair<Value, Rows>> groups;
  groups.reserve(by_position.size());
  for (auto& [position, members] : by_position) {
    groups.emplace_back(columns[column].values[position], std::move(members));
  }
  std::sort(groups.begin(), groups.end(),
            [](const auto& a, const auto& b) { return a.first < b.first; });
  return groups;
}

}  // namespace varitune::report
