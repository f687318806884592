// Joining the caches of several machines.
#pragma once

#include <vector>

#include "core/store/cache.hpp"
#include "core/store/journal.hpp"

namespace varitune {

/// What one space on one device holds after a merge.
struct Merged {
  CacheEntry entry;
  std::uint64_t trials = 0;
  std::uint64_t new_trials = 0;
  std::uint64_t results = 0;
  std::uint64_t stale_results = 0;
};

/// Joins `sources` and what `target` holds already into `target`, and changes no other folder.
/// Each choice is the greatest in a total order, so neither the order of the sources nor a repeat
/// changes the outcome. A source that is no cache, or has a newer format, is an InputError.
/// A winners file with git's conflict markers counts as the two files that it holds.
std::vector<Merged> merge_caches(const std::vector<Path>& sources, const Path& target,
                                 const Warn& warn);

/// The same for winners files of one space and device, under any names and without their journals.
/// Where any cannot be read, it throws InputError and leaves `target` as it is.
Merged merge_winners_files(std::vector<Path> sources, const Path& target);

}  // namespace varitune
