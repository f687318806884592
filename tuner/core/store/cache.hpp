// store/ keeps what tuning finds, in the cache folders that this header locates. `journal` has
// every trial, `winners` what lookups serve, `needs` where a winner may be served, and
// `known_failures` what may not. `merge` joins the files of several machines.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/support/files.hpp"

namespace varitune {

/// Where results are written: `given`, else `$VARITUNE_CACHE`, else `./cache`. An empty
/// path counts as not given.
Path writable_cache(const std::optional<Path>& given);

/// Where readers look, in order. A folder that is given is the only one. Otherwise: the writable
/// one, `cache/` beside the space's folder, and the installed one.
std::vector<Path> readable_caches(const std::optional<Path>& given,
                                  const std::optional<Path>& space_folder);

/// One space on one device. Any of its files may be missing.
struct CacheEntry {
  std::string device;  // its slug
  std::string name;
  Path winners, journal, explanations;

  Path cache() const { return winners.parent_path().parent_path(); }
};

CacheEntry cache_entry(const Path& cache, std::string device, std::string name);

/// Sorted by device and name. Where several folders hold the same pair, the first counts.
std::vector<CacheEntry> list_caches(const std::vector<Path>& caches);

/// The slug of the device with that name, or else of each that has those words in its own: "h100".
std::vector<std::string> stored_devices_named(const std::vector<CacheEntry>& entries,
                                              std::string_view name);

}  // namespace varitune
