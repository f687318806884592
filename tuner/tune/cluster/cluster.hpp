// Tuning on the ranks of an MPI job. Rank 0 owns the search and the cache. Every rank, that one
// included, compiles and measures through an executor of its own, so no variant runs inside a rank.
#pragma once

#include "tune/session/session.hpp"

namespace varitune {

class Cluster {
 public:
  /// On rank 0, this releases the others, however the run ended.
  virtual ~Cluster() = default;

  virtual bool leads() const = 0;
  /// Rank 0's part. Both take settled options.
  virtual std::vector<ProblemResult> lead(const std::shared_ptr<const Bundle>& bundle,
                                          const TuneOptions& options) = 0;
  /// The other ranks' part. Their errors are reported by rank 0.
  virtual void follow(const TuneOptions& options) = 0;
};

/// A rank's position among the ranks of its node.
struct LocalRank {
  std::size_t index = 0, count = 1;
};

using MakeExecutor = std::function<std::unique_ptr<Executor>(std::shared_ptr<const Bundle>,
                                                             const TuneOptions&, LocalRank)>;

/// Starts MPI. Each rank gets the executor that `make` gives, or else one on its own GPU.
/// In a build without MPI, throws an InputError that says how to get it.
std::unique_ptr<Cluster> join_cluster(MakeExecutor make = {});

}  // namespace varitune
