// Several uses of one kernel's name in one cache. A winners file holds one result for each problem,
// which is that of the use that was tuned last. What the others would lose to it is kept in
// <cache>/uses/<use>/, which is a cache of its own.
#pragma once

#include "core/store/winners.hpp"

namespace varitune {

/// What tells one use's results from another's.
struct Use {
  std::string fingerprint, origin;  // as a Result has them

  bool operator==(const Use&) const = default;
};

/// The cache that holds a use's results once another has taken its place in `cache`.
Path cache_of_use(const Path& cache, const Use& use);

/// One tuning of a use, which costs no other use a result. The caller holds the name's lock.
class TuningTurn {
 public:
  /// Sets the others' results aside, and brings back those of `use`.
  TuningTurn(const Path& cache, const DeviceInfo& device, const Space& space, Use use);

  /// Where the tuning is to store its results.
  const Path& cache() const { return cache_; }
  /// For a tuning that found no winner. That may be the caller's mistake, so earlier results get
  /// their places back.
  void undo(const Problem& problem) const;

 private:
  void set_aside(const Winners& winners) const;
  void bring_back() const;
  void confine_failure(Winners& winners, const Problem& problem) const;
  void change_winners(const std::function<void(Winners&)>& change) const;

  Path cache_;
  const DeviceInfo& device_;
  const Space& space_;
  Use use_;
  std::vector<Result> own_;        // the results of `use_` as they were
  std::optional<Winners> others_;  // the file as it was, without the results of `use_`
};

}  // namespace varitune
