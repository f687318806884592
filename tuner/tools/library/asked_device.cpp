#include "tools/library/asked_device.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/space/reader.hpp"
#include "core/store/cache.hpp"
#include "core/store/serialise.hpp"
#include "core/support/text.hpp"
#include "measure/workers/cards.hpp"
#include "tools/formats/load_space.hpp"

namespace varitune {
namespace {

DeviceInfo default_device(const Catalog& catalog, const Warn& notice) {
  try {
    return select_cards("0").front().info;
  } catch (const NoDeviceError& error) {
    notice(fmt::format("{}, so this is the answer for host", error.what()));
    return catalog.describe({"host"});
  }
}

[[noreturn]] void throw_unknown_device(const Catalog& catalog, const std::string& name) {
  std::vector<std::string> stored;
  for (const CacheEntry& entry : list_caches(catalog.caches())) stored.push_back(entry.device);
  throw NoDeviceError(
      fmt::format("no results are stored for a device named '{}'{}; give --arch to ask about one "
                  "that was never tuned",
                  name, suggestion(slugify(name), stored)));
}

}  // namespace

Catalog open_catalog(std::string_view word, const Path& cache_dir) {
  return find_space(word) ? Catalog(load_space(word), cache_dir) : Catalog::open(word, cache_dir);
}

DeviceInfo asked_device(const Catalog& catalog, const std::optional<std::string>& device,
                        std::optional<int> arch, const Warn& notice) {
  const bool named = device && device->find_first_not_of("0123456789") != std::string::npos;
  if (!named) {
    if (arch) throw InputError("--arch goes with a device's name in --device");
    return device ? select_cards(*device).front().info : default_device(catalog, notice);
  }
  if (!arch && *device != "host" && !catalog.stored_device(*device)) {
    const auto stored = stored_devices_named(list_caches(catalog.caches()), *device);
    if (stored.empty()) throw_unknown_device(catalog, *device);
    if (stored.size() > 1)
      throw InputError(fmt::format("--device: '{}' could be {}", *device, join(stored, " or ")));
    return catalog.describe({stored.front()});
  }
  return catalog.describe({*device, arch.value_or(0)});
}

void to_json(Json& json, const Choice& choice) {
  const bool measured = choice.timing.has_value();
  json = {{"parameters", choice.parameters},
          {"match", to_string(choice.match)},
          {"stale", choice.stale ? Json(*choice.stale) : Json()},
          {"validated", choice.validated},
          {"blind", choice.blind},
          {"checked", choice.checked},
          {"needs", choice.needs},
          {"checked_sizes", choice.checked_sizes},
          {"expected_share", choice.expected_share ? Json(*choice.expected_share) : Json()},
          {"measured", measured ? Json{{"device", choice.device},
                                       {"problem", choice.problem},
                                       {"time_us", choice.timing->time_us},
                                       {"compiler", choice.compiler}}
                                : Json()}};
}

}  // namespace varitune
