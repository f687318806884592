#include "core/lookup/catalog.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/space/reader.hpp"
#include "core/store/cache.hpp"
#include "core/store/winners_text.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

/// The limits that a GPU is held to where nothing is known of it: the oldest that NVRTC serves.
constexpr int modest_arch = 75;

/// A file that cannot be used, even one of a newer format, must not stop an application.
std::optional<Winners> read_or_warn(const Path& path) {
  try {
    return read_winners(path, warn_application);
  } catch (const Error& error) {
    warn_application(error.what());
    return std::nullopt;
  }
}

std::int64_t last_tuned(const Winners& winners) {
  std::int64_t latest = winners.tuned;
  for (const Result& result : winners.results) latest = std::max(latest, result.finished);
  return latest;
}

[[noreturn]] void throw_unknown(std::string_view word, const std::vector<Path>& caches) {
  std::vector<std::string> names;
  for (const CacheEntry& entry : list_caches(caches)) {
    if (entry.name != word) names.push_back(entry.name);
  }
  const std::vector<std::string> folders(caches.begin(), caches.end());
  throw InputError(fmt::format("{}: there is no such space file, and no result for it in {}{}",
                               word, join(folders, " or "), suggestion(word, names)));
}

}  // namespace

Catalog Catalog::open(std::string_view word, const Path& cache_dir) {
  if (const auto file = find_space(word)) return {read_space(*file), cache_dir};

  const Path path(word);
  Catalog catalog;
  std::vector<Winners> winners =
      catalog.read_caches((path.extension() == ".json" ? path.stem() : path.filename()).string(),
                          cache_dir, std::nullopt);
  if (winners.empty()) throw_unknown(word, catalog.caches_);
  catalog.adopt_stored_space(*std::ranges::max_element(winners, {}, last_tuned), word);
  catalog.adopt(std::move(winners));
  return catalog;
}

// A space that a program gave has no file. Its sources serve where they are still as they were.
void Catalog::adopt_stored_space(const Winners& winners, std::string_view word) {
  if (winners.space.code) return adopt(winners.space);
  const Path file(winners.space_file);
  for (const Path& cache :
       file.filename().string().starts_with('<') ? caches_ : std::vector<Path>{}) {
    Space space = winners.space;
    space.folder = folder_above(cache) / file.parent_path();
    adopt(std::move(space));
    if (std::exchange(missing_sources_, {}).empty() && fingerprint_ == winners.fingerprint) return;
  }
  adopt_without_sources(winners.space, fmt::format("{}: there is no such space file", word));
}

Catalog::Catalog(Space given, const Path& cache_dir) {
  adopt(std::move(given));
  adopt(read_caches(space().name, cache_dir, space().folder));
}

Catalog::Catalog(Bundle bundle, const Path& cache_dir) {
  adopt(std::move(bundle));
  adopt(read_caches(space().name, cache_dir, space().folder));
}

void Catalog::keep_only(const std::function<bool(const Result&)>& is_kept) {
  std::vector<Winners> kept = winners();
  for (Winners& file : kept) {
    std::erase_if(file.results, [&](const Result& result) { return !is_kept(result); });
    std::erase_if(file.rules, [&](const Rule& rule) { return !is_kept(rule.result); });
  }
  adopt(std::move(kept));
}

void Catalog::adopt(std::vector<Winners> winners) {
  index_ = std::make_shared<const ResultIndex>(
      space(), std::move(winners),
      missing_sources_.empty() ? std::optional(fingerprint_) : std::nullopt);
}

void Catalog::adopt(Space space) {
  try {
    adopt(make_bundle(space));
  } catch (const InputError& error) {
    adopt_without_sources(std::move(space), error.what());
  }
}

Catalog::Catalog(Embedded embedded, const Path& cache_dir) {
  Unpacked unpacked = unpack(embedded);
  adopt(std::move(unpacked.bundle));
  // What was tuned where the application runs goes before what it was built with.
  std::vector<Winners> all =
      read_caches(space().name, cache_dir.empty() ? writable_cache({}) : cache_dir, std::nullopt);
  std::ranges::move(unpacked.winners, std::back_inserter(all));
  adopt(std::move(all));
  precompiled_ = std::move(unpacked.precompiled);
}

std::vector<Winners> Catalog::read_caches(std::string_view name, const Path& cache_dir,
                                          const std::optional<Path>& space_folder) {
  caches_ = cache_dir.empty() ? readable_caches({}, space_folder) : std::vector{cache_dir};
  std::vector<Winners> all;
  // One folder at a time, so that tuning one problem locally does not hide the installed others.
  for (const Path& cache : caches_) {
    for (const CacheEntry& entry : list_caches({cache})) {
      if (entry.name != name) continue;
      if (auto winners = read_or_warn(entry.winners)) all.push_back(std::move(*winners));
      for (const Path& file : namesake_files(entry.winners)) {
        auto winners = read_or_warn(file);
        if (winners && winners->fingerprint == fingerprint_) all.push_back(std::move(*winners));
      }
    }
  }
  return all;
}

void Catalog::adopt(Bundle bundle) {
  fingerprint_ = source_fingerprint(bundle);
  bundle_ = std::make_shared<const Bundle>(std::move(bundle));
}

void Catalog::adopt_without_sources(Space space, std::string reason) {
  bundle_ = std::make_shared<const Bundle>(Bundle{std::move(space), std::make_shared<Sources>()});
  missing_sources_ = std::move(reason);
}

void Catalog::require_sources() const {
  if (!missing_sources_.empty()) throw InputError(missing_sources_);
}

std::optional<bool> Catalog::is_stale(const std::string& fingerprint) const {
  if (!missing_sources_.empty()) return std::nullopt;
  return fingerprint != fingerprint_;
}

std::optional<DeviceInfo> Catalog::stored_device(std::string_view name) const {
  const std::string slug = slugify(name);
  for (const Winners& file : winners()) {
    if (file.device.slug() == slug) return file.device;
  }
  for (const CacheEntry& entry : list_caches(caches_)) {
    if (entry.device != slug || entry.name == space().name) continue;
    if (const auto winners = read_or_warn(entry.winners)) return winners->device;
  }
  return std::nullopt;
}

DeviceInfo Catalog::describe(const DeviceModel& model) const {
  DeviceInfo device;
  if (const auto stored = stored_device(model.name)) {
    device = *stored;
  } else if (model.name != device.name) {
    device = DeviceInfo::for_arch(model.arch != 0 ? model.arch : modest_arch);
    device.name = model.name;
  }
  if (model.sm_count != 0) device.sm_count = model.sm_count;
  if (model.max_shared_bytes != 0) device.max_shared_bytes = model.max_shared_bytes;
  return device;
}

}  // namespace varitune
