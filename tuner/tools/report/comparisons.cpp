// Winners against those of other devices, and of an older cache.
#include <algorithm>

#include "tools/report/facts.hpp"

namespace varitune::report {
namespace {

/// The trial on `host`'s device of the configuration that won on `guest`'s.
const Row* find_guest(const Crossing::Side& host, const Crossing::Side& guest) {
  if (host.facts->fingerprint != guest.facts->fingerprint) return nullptr;
  const Configuration wanted = guest.study->table.configuration(*guest.facts->winner);
  const std::vector<Column>& columns = host.study->table.columns;
  std::vector<Index> values(columns.size(), none);
  std::size_t known = 0;
  for (Index at = 0; at < columns.size(); ++at) {
    const Value* value = wanted.find(columns[at].name);
    if (value == nullptr || !columns[at].positions.contains(*value)) continue;
    values[at] = columns[at].positions.at(*value);
    ++known;
  }
  if (known < wanted.size()) return nullptr;
  while (!values.empty() && values.back() == none) values.pop_back();
  const Rows& rows = host.facts->rows;
  const auto found =
      std::find_if(rows.begin(), rows.end(), [&](const Row* row) { return row->values == values; });
  return found == rows.end() ? nullptr : *found;
}

const ProblemFacts* find_problem(const Facts& facts, const Winners& old, const Problem& problem) {
  for (const DeviceFacts& device : facts.devices) {
    if (device.info.slug() != old.device.slug()) continue;
    for (const auto& study : device.studies) {
      if (study->name == old.space.name) return study->find(problem);
    }
  }
  return nullptr;
}

Change::Kind judge(const Result& old, const ProblemFacts* now, double threshold) {
  using enum Change::Kind;
  if (now == nullptr) return missing;
  if (now->stale) return stale;
  if (now->winner == nullptr) return lost;
  const Timing &before = old.ranking.front().timing, &after = now->winner->timing;
  if (after.cold != before.cold || after.sustained_s != before.sustained_s) return incomparable;
  if (after.ties(before)) return same;
  const auto [least, most] = std::minmax(before.time_us, after.time_us);
  if (most <= least * (1 + threshold)) return same;
  if (!old.warnings.empty() || (now->result && !now->result->warnings.empty())) return disturbed;
  return after.time_us > before.time_us ? slower : faster;
}

}  // namespace

std::vector<Crossing> cross_devices(const std::vector<DeviceFacts>& devices) {
  std::vector<Crossing> crossings;
  std::map<std::pair<std::string, std::string>, std::size_t> positions;  // by space and problem
  for (const DeviceFacts& device : devices) {
    if (device.info.is_host()) continue;  // its times say nothing of a GPU
    for (const auto& study : device.studies) {
      for (const ProblemFacts& facts : study->problems) {
        if (facts.winner == nullptr) continue;
        const auto [entry, is_new] =
            positions.try_emplace({study->name, facts.problem.key()}, crossings.size());
        if (is_new) crossings.emplace_back();
        crossings[entry->second].sides.push_back({study.get(), &facts});
      }
    }
  }
  std::erase_if(crossings, [](const Crossing& crossing) { return crossing.sides.size() < 2; });
  for (Crossing& crossing : crossings) {
    for (Crossing::Side& host : crossing.sides) {
      for (const Crossing::Side& guest : crossing.sides) {
        host.guests.push_back(find_guest(host, guest));
      }
    }
  }
  return crossings;
}

std::vector<Change> find_changes(const Winners& old, const Facts& now) {
  std::vector<Change> changes;
  for (const Result& result : old.results) {
    if (result.ranking.empty()) continue;
    const Timing& before = result.ranking.front().timing;
    const ProblemFacts* facts = find_problem(now, old, result.problem);
    changes.push_back({judge(result, facts, now.threshold), old.device.name, old.space.name,
                       result.problem, before});
    if (facts == nullptr || facts->winner == nullptr) continue;
    changes.back().after = facts->winner->timing;
    changes.back().provisional = facts->provisional();
  }
  return changes;
}

}  // namespace varitune::report
