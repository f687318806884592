// The calls that one warm-up covers.
#pragma once

#include "core/variant/instance.hpp"
#include "tools/arrays/drafted_space.hpp"

namespace varitune {

struct WarmUp {
  /// The least and the greatest value of each size.
  std::map<std::string, std::pair<std::int64_t, std::int64_t>> ranges;
  std::optional<int> device;  // for a whole space that has had no call; default: GPU 0, if any
  Determinism determinism = Determinism::any;
};

/// The problems that are like an example but for some ranges, its tables and its counters.
class WarmRange {
 public:
  /// `tables` are the extents that no argument gives. Throws InputError.
  WarmRange(const Instance& example, const WarmUp& asked, const DraftedSpace::Names& tables);

  /// Equal for two examples that give one warm-up the same range.
  std::string key() const { return fixed_.key(); }
  bool holds(const Problem& problem) const;
  /// Problems from the largest to the smallest, so that each in the range is near one of them.
  std::vector<Problem> ladder() const;

 private:
  Problem example_;
  decltype(WarmUp::ranges) ranges_;
  Problem fixed_;
};

}  // namespace varitune
