#pragma once

#include <varitune/tuner.hpp>

#include "core/variant/instance.hpp"

namespace varitune {

/// Thrown to unwind a run whose `progress` has returned false.
struct Interrupted {};

/// A program's own data, problem by problem. Each function may throw Interrupted.
class ProblemData {
 public:
  virtual ~ProblemData() = default;

  virtual std::shared_ptr<const Bundle> bundle_for(const Problem& problem) = 0;
  /// For a size near that of the last `bundle_for`. Throws Error where there can be no data for it.
  virtual std::shared_ptr<const Bundle> bundle_near(const Instance& tuned,
                                                    const Problem& problem) = 0;
  virtual std::vector<Rival> time_rivals(const Instance& tuned) = 0;
};

}  // namespace varitune
