// A journal in memory, at about 200 bytes a trial: names and values are kept once.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <unordered_map>

#include "core/store/journal.hpp"

namespace varitune {

/// Numbers for the pairs of a name and a value, in which 2 and 2.0 differ.
class SettingTable {
 public:
  std::uint32_t add(const Values::Entry& setting);
  std::optional<std::uint32_t> find(const Values::Entry& setting) const;
  const Values::Entry& operator[](std::uint32_t id) const { return settings_[id]; }

 private:
  struct Hasher {
    std::size_t operator()(const Values::Entry& setting) const;
  };
  struct SpeltAlike {
    bool operator()(const Values::Entry& a, const Values::Entry& b) const {
      return a.first == b.first && a.second.storage() == b.second.storage();
    }
  };

  std::vector<Values::Entry> settings_;
  std::unordered_map<Values::Entry, std::uint32_t, Hasher, SpeltAlike> ids_;
};

/// The latest trial of each configuration in one context, in the order of their first appearance.
class TrialGroup {
 public:
  using Index = std::uint32_t;

  struct Brief {
    Timing timing;
    Resources resources;
    double seconds = 0;
    std::int64_t finished = 0;
    Status status = Status::ok;
    bool has_timing = false, has_resources = false, validated = false, retry = false;

    bool is_incorrect() const { return varitune::is_incorrect({.status = status, .retry = retry}); }
  };

  TrialGroup(SettingTable& table, const Trial& first)
      : table_(table),
        context_(first.context),
        fingerprint_(first.fingerprint),
        problem_(first.problem) {}

  const std::string& fingerprint() const { return fingerprint_; }
  const std::string& context() const { return context_; }
  const Problem& problem() const { return problem_; }
  Index size() const { return static_cast<Index>(rows_.size()); }
  const Brief& brief(Index index) const { return rows_[index].brief; }
  Configuration parameters(Index index) const;
  Trial trial(Index index) const;

  std::optional<Index> find(const Configuration& parameters) const;
  /// In the place of any earlier trial of its configuration that it supersedes.
  Index put(const Trial& given);

 private:
  /// What few trials have.
  struct Rare {
    std::string message, check;
    Measurements measurements;
    double timeout_s = 0;
  };
  struct Row {
    Brief brief;
    std::uint32_t first_setting = 0, setting_count = 0;
    std::unique_ptr<Rare> rare;
  };

  std::optional<Index> find(std::span<const std::uint32_t> ids, std::uint32_t hash) const;
  void add_slot(std::uint32_t hash, Index index);

  SettingTable& table_;
  std::string context_, fingerprint_;
  Problem problem_;
  std::deque<Row> rows_;
  std::vector<std::uint32_t> settings_;
  /// An open table of the rows by the hash of their settings, at most half full.
  struct Slot {
    std::uint32_t hash = 0, index_plus_one = 0;
  };
  std::vector<Slot> slots_ = std::vector<Slot>(8);
};

class TrialLog {
 public:
  /// Reads as scan_journal does.
  TrialLog(const Path& journal, const Warn& warn);
  TrialLog(const TrialLog&) = delete;

  /// That of a trial's context and problem, which is made if need be.
  TrialGroup& group_of(const Trial& trial);
  const std::deque<TrialGroup>& groups() const { return groups_; }

 private:
  SettingTable table_;
  std::deque<TrialGroup> groups_;
  std::unordered_multimap<std::string, TrialGroup*> by_context_;
};

}  // namespace varitune
