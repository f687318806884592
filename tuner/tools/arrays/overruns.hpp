// Nothing says how long an array has to be if no argument gives its extent. Such an array is called
// a table here. A size that exceeds a table's extent may overrun it, or may have nothing to do with
// it. So the first such call is tried on copies, and so is one that goes twice as far past the end.
#pragma once

#include <mutex>

#include "tools/arrays/drafted_space.hpp"
#include "tools/arrays/launcher.hpp"

namespace varitune {

/// False where a size exceeds a table's extent, and did not when it was tuned.
bool stays_within_tables(const DraftedSpace::Draft& draft, const Problem& tuned);

/// For the calls that no search has tried. Any thread may use it.
class OverrunGuard {
 public:
  /// Returns `bound`, or a launch that first tries its call on copies and refuses it if it
  /// overruns. The guard and `space` have to outlive that.
  std::shared_ptr<const BoundLaunch> guard(std::shared_ptr<const BoundLaunch> bound,
                                           const DraftedSpace::Draft& draft,
                                           const CalledSpace& space);

 private:
  class TriedFirst;

  std::mutex mutex_;
  /// The greatest ratio of a size to an extent that has passed, by those two and the kind of call.
  std::map<std::string, double> passed_;
};

}  // namespace varitune
