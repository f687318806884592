#include "core/store/cache.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <system_error>

#include "core/space/device_info.hpp"
#include "core/support/locations.hpp"

namespace varitune {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view winners_suffix = ".json";
constexpr std::string_view journal_suffix = ".trials.jsonl";

/// Empty where the folder is missing or unreadable.
std::vector<Path> children(const Path& folder) {
  std::vector<Path> found;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error)) {
    found.push_back(at->path());
  }
  return found;
}

std::optional<std::string> space_name(const Path& file) {
  const std::string name = file.filename().string();
  for (const std::string_view suffix : {journal_suffix, winners_suffix}) {
    if (name.size() > suffix.size() && name.ends_with(suffix)) {
      return name.substr(0, name.size() - suffix.size());
    }
  }
  return std::nullopt;
}

Path normal(const Path& path) { return (fs::absolute(path) / "").lexically_normal(); }

}  // namespace

Path writable_cache(const std::optional<Path>& given) {
  return given && !given->empty() ? *given : Path(environment("VARITUNE_CACHE").value_or("cache"));
}

std::vector<Path> readable_caches(const std::optional<Path>& given,
                                  const std::optional<Path>& space_folder) {
  std::vector<Path> caches{writable_cache(given)};
  if (given && !given->empty()) return caches;
  const auto add = [&](const Path& cache) {
    const auto same = [&](const Path& known) { return normal(known) == normal(cache); };
    if (std::none_of(caches.begin(), caches.end(), same)) caches.push_back(cache);
  };
  if (space_folder) add(fs::absolute(*space_folder / "../cache").lexically_normal());
  if (const auto data = data_dir()) add(*data / "cache");
  return caches;
}

CacheEntry cache_entry(const Path& cache, std::string device, std::string name) {
  const std::string stem = (cache / device / name).string();
  return {std::move(device), std::move(name), stem + std::string(winners_suffix),
          stem + std::string(journal_suffix), stem + ".explanations.jsonl"};
}

std::vector<CacheEntry> list_caches(const std::vector<Path>& caches) {
  std::map<std::pair<std::string, std::string>, CacheEntry> found;
  for (const Path& cache : caches) {
    for (const Path& folder : children(cache)) {
      const std::string device = folder.filename().string();
      if (device.starts_with('.')) continue;
      for (const Path& file : children(folder)) {
        if (const auto name = space_name(file)) {
          found.try_emplace({device, *name}, cache_entry(cache, device, *name));
        }
      }
    }
  }
  std::vector<CacheEntry> entries;
  entries.reserve(found.size());
  for (auto& [key, entry] : found) entries.push_back(std::move(entry));
  return entries;
}

std::vector<std::string> stored_devices_named(const std::vector<CacheEntry>& entries,
                                              std::string_view name) {
  const std::string slug = slugify(name);
  std::set<std::string> found;
  for (const CacheEntry& entry : entries) {
    if (entry.device == slug) return {slug};
    if (("-" + entry.device + "-").find("-" + slug + "-") != std::string::npos)
      found.insert(entry.device);
  }
  return {found.begin(), found.end()};
}

}  // namespace varitune
