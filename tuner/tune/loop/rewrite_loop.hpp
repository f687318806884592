// The second search of a problem: among rewrites of its best variant, one kernel after another.
#pragma once

#include "core/variant/instance.hpp"
#include "tune/loop/screening_loop.hpp"

namespace varitune {

struct RewriteRequest {
  Executor& executor;
  const Instance& instance;
  ProblemTrials& trials;
  Configuration start;  // a trial that was ok
  std::vector<std::string> allowed;
  Values only;  // where it has automatic parameters, just those are tried
  Budget budget;
  bool fresh = false;
  /// Is told of each trial, stored or new, and else ten times a second, with the budget's share
  /// that is spent.
  std::function<void(const ProblemTrials::Entry*, const Screened*, double fraction)> report;
};

/// Returns a sentence for each kernel that no rewrite could be applied to.
std::vector<std::string> try_rewrites(const RewriteRequest& request);

}  // namespace varitune
