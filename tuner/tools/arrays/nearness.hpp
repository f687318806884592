// Whether what was tuned for one problem will do for another, or that needs a search of its own.
#pragma once

#include <varitune/lookup.hpp>

#include "core/variant/instance.hpp"
#include "tools/arrays/drafted_space.hpp"

namespace varitune {

/// Whether the arrays are near enough to the tuned sizes for the same variant to do well. `tables`
/// are the extents that no argument gives. One of those counts only where some argument has moved
/// the same way, since by itself it does not change the work. Nor does a number that changes no
/// array, as a counter.
bool is_near(const Space& space, const Problem& asked, const Problem& tuned,
             const DraftedSpace::Names& tables);

/// Whether a problem gives a choice other code than it was tuned with.
bool is_compiled_anew(const Instance& asked, const Choice& choice);

/// Live checks are limited, so a program that keeps needing them is better off with a search.
class LiveCheckCount {
 public:
  /// Counts a problem that needs one, unless just a table or a counter is new in it. It returns
  /// true, ever more rarely, where a search is due.
  bool add(const Space& space, const Problem& problem, const DraftedSpace::Names& tables);

 private:
  std::set<std::string> shapes_, arguments_;
  std::size_t count_ = 0, most_ = 48;
};

}  // namespace varitune
