#pragma once

#include <chrono>
#include <unordered_map>

#include "core/store/cache.hpp"
#include "core/store/winners.hpp"

namespace varitune {

/// A winners file for the length of a run, which other processes may be changing too. It is read
/// again only when they have, and a large one is not written for each of its problems, so that a
/// run's cost stays linear. What a killed run had not written, the next works out from the journal.
class WinnersFile {
 public:
  /// A newer format is an InputError.
  WinnersFile(const Path& cache, DeviceInfo device, const Space& space, Warn warn);
  WinnersFile(const WinnersFile&) = delete;
  ~WinnersFile();

  /// These are good until the next call that changes anything.
  const Result* find(const Problem& problem);
  const Rule* find(const ProblemRange& range);

  /// Replaces the result of one problem, under a lock. `decide` gets the one that is stored at that
  /// moment, if any. A damaged file is moved aside first, never overwritten. The lock is the
  /// journal's, so `decide` must not append to that.
  void update(const Problem& problem, const std::function<Result(const Result* stored)>& decide);
  /// Replaces the rule of the same range, and stale ones of ranges that the space no longer has.
  void update(Rule rule);
  /// Takes a configuration that has just failed out of the rankings, on disk too.
  void strike(const Trial& trial);
  /// Writes what is not yet written. Throws Error.
  void flush();
  /// Says which source this run tunes. Two spaces, or two cards, may have one name. The file then
  /// goes to whichever was tuned last, and the other's winners are kept in `namesakes_folder`.
  void claim_for(const std::string& fingerprint);

 private:
  using Clock = std::chrono::steady_clock;
  using Stamp = std::array<std::int64_t, 4>;

  Stamp stamp() const;
  void refresh(bool to_write);
  Path own_place() const { return place_among_namesakes(entry_.winners, *claim_); }
  void put(Result result);
  void write();

  const CacheEntry entry_;
  const DeviceInfo device_;
  const Space& space_;
  const Warn warn_;
  std::optional<Winners> claim_;     // see claim_for
  std::optional<Stamp> read_as_;     // nothing where it is to be read again
  std::optional<Winners> namesake_;  // whose winners the file now holds, if not this space's
  Winners winners_;
  std::unordered_map<std::string, std::size_t> positions_;  // by problem
  std::map<std::string, Result> unwritten_;
  bool written_once_ = false;
  Clock::time_point next_write_;
};

}  // namespace varitune
