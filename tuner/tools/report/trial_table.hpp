// The trials of one space on one device, in about a tenth of the memory that a Trial takes.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <unordered_map>

#include "core/store/journal.hpp"

namespace varitune::report {

/// A position in one of a table's lists.
using Index = std::uint32_t;
inline constexpr Index none = UINT32_MAX;

/// Gives each distinct item a position.
template <typename Item>
class Pool {
 public:
  Index add(const std::string& key, const Item& item) {
    const auto [entry, is_new] = positions_.try_emplace(key, items_.size());
    if (is_new) items_.push_back(item);
    return entry->second;
  }
  const std::vector<Item>& items() const { return items_; }
  const Item& operator[](Index at) const { return items_[at]; }

 private:
  std::vector<Item> items_;
  std::unordered_map<std::string, Index> positions_;
};

/// One parameter, with the values that trials had.
struct Column {
  std::string name;
  std::vector<Value> values;
  std::map<Value, Index> positions;
};

struct Row {
  std::vector<Index> values;  // by column; see `value`
  Index problem = 0, context = 0, fingerprint = 0, message = 0;
  Status status = Status::ok;
  Timing timing;
  std::optional<Resources> resources;
  std::shared_ptr<const Measurements> measurements;  // null where there are none
  std::int64_t finished = 0;
  bool validated = false;
  bool stale = false;
  bool retimed = false;  // its time is the final round's and not the screening's
  bool wins = false;     // it is the stored winner

  bool ok() const { return status == Status::ok; }
  /// `none` where the space had no such parameter when this was tried.
  Index value(Index column) const { return column < values.size() ? values[column] : none; }
};

/// Some rows of a table, in the order in which they were first tried.
using Rows = std::vector<const Row*>;

/// By time, but with the stored winner first: a screening time may be low by luck.
bool is_better(const Row& a, const Row& b);
/// Null where none is ok.
const Row* best_of(std::span<const Row* const> rows);

/// Those that have a time.
Rows timed(Rows rows);

class TrialTable {
 public:
  /// Replaces the trial with the same key, if there is one.
  Row& add(const Trial& trial);
  Configuration configuration(const Row& row) const;
  bool is_rewritten(const Row& row) const;
  /// Rows by their value in a column, in the order of the values.
  std::vector<std::pair<Value, Rows>> group(const Rows& some, Index column) const;

  std::vector<Column> columns;
  std::vector<Row> rows;
  Pool<Problem> problems;
  Pool<std::string> hashes;  // contexts and fingerprints
  Pool<std::string> messages;

 private:
  std::vector<Index> locate(const Configuration& configuration);

  std::unordered_map<std::u32string, Index> by_key_;
};

}  // namespace varitune::report
