#include "core/store/trial_log.hpp"

#include <algorithm>
#include <utility>

#include "core/support/random.hpp"

namespace varitune {
namespace {

/// The same for any order of the settings.
std::uint32_t hash_of_settings(std::span<const std::uint32_t> ids) {
  std::uint64_t sum = 0;
  for (const std::uint32_t id : ids) sum += scramble(id + 1);
  return static_cast<std::uint32_t>(sum);
}

}  // namespace

std::size_t SettingTable::Hasher::operator()(const Values::Entry& setting) const {
  return std::hash<std::string>()(setting.first) +
         scramble(std::hash<Value::Storage>()(setting.second.storage()));
}

std::uint32_t SettingTable::add(const Values::Entry& setting) {
  const auto [entry, is_new] = ids_.try_emplace(setting, settings_.size());
  if (is_new) settings_.push_back(setting);
  return entry->second;
}

std::optional<std::uint32_t> SettingTable::find(const Values::Entry& setting) const {
  const auto entry = ids_.find(setting);
  return entry == ids_.end() ? std::nullopt : std::optional(entry->second);
}

Configuration TrialGroup::parameters(Index index) const {
  const Row& row = rows_[index];
  Configuration all;
  all.reserve(row.setting_count);
  for (const std::uint32_t id :
       std::span(settings_).subspan(row.first_setting, row.setting_count)) {
    all.set(table_[id].first, table_[id].second);
  }
  return all;
}

Trial TrialGroup::trial(Index index) const {
  const Brief& brief = rows_[index].brief;
  const Rare rare = rows_[index].rare ? *rows_[index].rare : Rare{};
  const Outcome outcome{brief.status,
                        rare.message,
                        brief.has_timing ? std::optional(brief.timing) : std::nullopt,
                        brief.has_resources ? std::optional(brief.resources) : std::nullopt,
                        brief.validated,
                        brief.retry,
                        rare.measurements};
  return {context_,      fingerprint_,   problem_,       parameters(index), outcome,
          brief.seconds, rare.timeout_s, brief.finished, rare.check};
}

std::optional<TrialGroup::Index> TrialGroup::find(const Configuration& parameters) const {
  std::vector<std::uint32_t> ids;
  for (const Values::Entry& setting : parameters) {
    const std::optional<std::uint32_t> id = table_.find(setting);
    if (!id) return std::nullopt;
    ids.push_back(*id);
  }
  return find(ids, hash_of_settings(ids));
}

std::optional<TrialGroup::Index> TrialGroup::find(std::span<const std::uint32_t> ids,
                                                  std::uint32_t hash) const {
  for (std::size_t at = hash;; ++at) {
    const Slot slot = slots_[at & (slots_.size() - 1)];
    if (slot.index_plus_one == 0) return std::nullopt;
    if (slot.hash != hash) continue;
    const Row& row = rows_[slot.index_plus_one - 1];
    const auto known = std::span(settings_).subspan(row.first_setting, row.setting_count);
    if (std::ranges::is_permutation(ids, known)) return slot.index_plus_one - 1;
  }
}

void TrialGroup::add_slot(std::uint32_t hash, Index index) {
  const auto place = [this](Slot slot) {
    std::size_t at = slot.hash;
    while (slots_[at &= slots_.size() - 1].index_plus_one != 0) ++at;
    slots_[at] = slot;
  };
  if (2 * rows_.size() > slots_.size()) {
    for (const Slot slot : std::exchange(slots_, std::vector<Slot>(2 * slots_.size()))) {
      if (slot.index_plus_one != 0) place(slot);
    }
  }
  place({hash, index + 1});
}

TrialGroup::Index TrialGroup::put(const Trial& given) {
  const auto first = static_cast<std::uint32_t>(settings_.size());
  for (const Values::Entry& setting : given.parameters) settings_.push_back(table_.add(setting));
  const std::span<const std::uint32_t> ids = std::span(settings_).subspan(first);
  const std::uint32_t hash = hash_of_settings(ids);
  const Index index = find(ids, hash).value_or(size());
  if (index == size()) {
    rows_.push_back(
        {.first_setting = first, .setting_count = static_cast<std::uint32_t>(ids.size())});
    add_slot(hash, index);
  } else {
    settings_.resize(first);
    if (!supersedes(given.outcome, brief(index).is_incorrect())) return index;
  }
  const Outcome& outcome = given.outcome;
  Row& row = rows_[index];
  row.brief = {outcome.timing.value_or(Timing{}),
               outcome.resources.value_or(Resources{}),
               given.seconds,
               given.finished,
               outcome.status,
               outcome.timing.has_value(),
               outcome.resources.has_value(),
               outcome.validated,
               outcome.retry};
  const bool is_plain =
      outcome.status == Status::ok && outcome.message.empty() && outcome.measurements.empty();
  row.rare = is_plain ? nullptr
                      : std::make_unique<Rare>(Rare{outcome.message, given.check,
                                                    outcome.measurements, given.timeout_s});
  return index;
}

TrialLog::TrialLog(const Path& journal, const Warn& warn) {
  scan_journal(journal, warn, [&](Trial&& trial) { group_of(trial).put(trial); });
}

TrialGroup& TrialLog::group_of(const Trial& trial) {
  for (auto [entry, end] = by_context_.equal_range(trial.context); entry != end; ++entry) {
    if (spelt_alike(entry->second->problem(), trial.problem)) return *entry->second;
  }
  return *by_context_.emplace(trial.context, &groups_.emplace_back(table_, trial))->second;
}

}  // namespace varitune
