#include "tools/report/facts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune::report {
namespace {

using Entries = std::vector<CacheEntry>;

std::string names_of(const Entries& entries, std::string CacheEntry::*field) {
  std::set<std::string> names;
  for (const CacheEntry& entry : entries) names.insert(entry.*field);
  return join(std::vector(names.begin(), names.end()), ", ");
}

/// A whole name stands for that device alone, and a part of one for all that have it.
std::set<std::string> devices_named(const Entries& entries, const std::string& word) {
  const std::string slug = slugify(word);
  std::set<std::string> found;
  for (const CacheEntry& entry : entries) {
    if (entry.device == slug) return {slug};
    if (!slug.empty() && entry.device.find(slug) != std::string::npos) found.insert(entry.device);
  }
  return found;
}

Entries narrow(Entries entries, const ReportRequest& request) {
  std::set<std::string> devices;
  for (const std::string& word : request.devices) devices.merge(devices_named(entries, word));
  std::erase_if(entries, [&](const CacheEntry& entry) {
    const auto& spaces = request.spaces;
    return (!request.devices.empty() && !devices.contains(entry.device)) ||
           (!spaces.empty() && std::count(spaces.begin(), spaces.end(), entry.name) == 0);
  });
  return entries;
}

[[noreturn]] void throw_empty(const std::vector<Path>& caches) {
  const std::vector<std::string> folders(caches.begin(), caches.end());
  throw InputError(fmt::format(
      "there are no results in {}; run `tune --space patch_l1.json` first, or name another "
      "folder with --cache-dir",
      join(folders, " or ")));
}

void check_request(const Entries& all, const ReportRequest& request) {
  if (all.empty()) throw_empty(request.caches);
  for (const std::string& word : request.devices) {
    if (!devices_named(all, word).empty()) continue;
    throw InputError(fmt::format("there are no results for the device '{}', only for {}", word,
                                 names_of(all, &CacheEntry::device)));
  }
  const Entries on_devices = narrow(all, {.devices = request.devices});
  for (const std::string& name : request.spaces) {
    if (!narrow(on_devices, {.spaces = {name}}).empty()) continue;
    throw InputError(fmt::format(
        "there are no results for the space '{}', only for {}; run `tune --space FILE` first", name,
        names_of(on_devices, &CacheEntry::name)));
  }
}

/// Takes the device as the latest run saw it, and the median of its measured bandwidths.
void describe_device(DeviceFacts& device) {
  std::set<std::string> compilers;
  std::vector<double> copies;
  std::int64_t latest = INT64_MIN;
  device.info = device.studies.front()->device;
  for (const auto& study : device.studies) {
    if (!study->stored) continue;
    device.described = true;
    if (study->stored->tuned >= latest) latest = study->stored->tuned, device.info = study->device;
    for (const Result& result : study->stored->results) {
      if (!result.compiler.empty()) compilers.insert(result.compiler);
      if (result.copy_gb_per_s > 0) copies.push_back(result.copy_gb_per_s);
    }
  }
  for (const auto& study : device.studies) study->device.name = device.info.name;
  device.compilers.assign(compilers.begin(), compilers.end());
  std::sort(copies.begin(), copies.end());
  if (!copies.empty()) device.copy_gb_per_s = copies[copies.size() / 2];
}

std::vector<DeviceFacts> read_devices(const Entries& entries, const Warn& warn) {
  std::map<std::pair<bool, std::string>, DeviceFacts> by_folder;  // with the CPU last
  for (const CacheEntry& entry : entries) {
    auto study = make_study(entry, warn);
    if (!study) continue;
    DeviceFacts& device = by_folder[{study->device.is_host(), entry.device}];
    device.studies.push_back(std::move(study));
  }
  std::vector<DeviceFacts> devices;
  devices.reserve(by_folder.size());
  for (auto& [folder, device] : by_folder) describe_device(devices.emplace_back(std::move(device)));
  return devices;
}

void compare(Facts& facts, const ReportRequest& request, const Warn& warn) {
  for (const CacheEntry& entry : narrow(list_caches({*request.against}), request)) {
    if (const auto old = read_winners(entry.winners, warn)) {
      for (Change& change : find_changes(*old, facts)) facts.changes.push_back(std::move(change));
    }
  }
  // A check that compared nothing must not pass.
  if (std::none_of(facts.changes.begin(), facts.changes.end(),
                   [](const Change& change) { return change.kind <= Change::Kind::lost; })) {
    throw InputError(fmt::format(
        "{}: none of its winners has a current result of the same device, space, problem and "
        "timing mode to compare with",
        request.against->string()));
  }
}

}  // namespace

Facts gather_facts(const ReportRequest& request, const Warn& warn) {
  const Entries all = list_caches(request.caches);
  check_request(all, request);
  Facts facts{.devices = read_devices(narrow(all, request), warn), .threshold = request.threshold};
  if (facts.devices.empty()) throw_empty(request.caches);
  facts.crossings = cross_devices(facts.devices);
  if (request.against) compare(facts, request, warn);
  return facts;
}

}  // namespace varitune::report
