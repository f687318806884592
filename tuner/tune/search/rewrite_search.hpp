// The search among the rewrites of one kernel. There are far too many to sample, but they are well
// understood. So it starts from a recipe that the kernel's code chooses, improves the best by small
// steps, and then undoes each part in turn to see whether it pays.
#pragma once

#include "core/space/automatic.hpp"
#include "launch/ptx/ptx.hpp"

namespace varitune {

struct RewriteSubject {
  ptx::Facts facts;
  ptx::Launch launch;                // the author's
  std::vector<std::string> allowed;  // see `uses_only`
  bool has_reals = false;            // among its scalars
  int sm_count = 1;
  /// Whether the kernel can be rewritten so, which is quick to learn.
  std::function<bool(const Rewrites&)> accepts;
};

/// Tries some side by side, and gives the time of each, or nothing where it was declined, failed
/// or was past the budget. `is_last` marks the few that should be tried even when time is up.
using RewriteTimer =
    std::function<std::vector<std::optional<double>>(const std::vector<Rewrites>&, bool is_last)>;

/// Returns the best, given the time of the kernel as it is.
Rewrites search_rewrites(const RewriteSubject& subject, double original_us,
                         const RewriteTimer& time);

}  // namespace varitune
