#include <varitune/lookup.hpp>

#include <array>
#include <mutex>

#include "core/lookup/catalog.hpp"
#include "core/lookup/choose.hpp"
#include "core/support/locations.hpp"

namespace varitune {

std::string_view to_string(Match match) {
  constexpr std::array<std::string_view, 5> names{"exact", "rule", "nearest_problem",
                                                  "similar_device", "default"};
  return names.at(static_cast<std::size_t>(match));
}

Lookup::Lookup(std::string_view space, const Path& cache_dir)
    : catalog_(std::make_shared<const Catalog>(Catalog::open(space, cache_dir))) {}

Lookup::Lookup(Embedded space, const Path& cache_dir)
    : catalog_(std::make_shared<const Catalog>(space, cache_dir)) {}

Choice Lookup::find(const DeviceModel& device, const Problem& problem,
                    std::size_t alignment) const {
  return choose(*catalog_, {.device = catalog_->describe(device),
                            .problem = problem,
                            .launch = {.aligned = alignment >= wide_alignment},
                            .takes_only_macros = true});
}

bool detail::note_installed_data(const char* folder) {
  suggest_data_dir(folder);
  return true;
}

namespace {

struct Hook {
  std::mutex mutex;
  std::function<void(const std::string&)> handler;
};

/// Made on first use, since a Kernel may be a global of the application's.
Hook& hook() {
  static Hook instance;
  return instance;
}

}  // namespace

void set_warning_handler(std::function<void(const std::string&)> handler) {
  const std::lock_guard lock(hook().mutex);
  hook().handler = std::move(handler);
}

void warn_application(const std::string& message) {
  const std::lock_guard lock(hook().mutex);
  if (hook().handler) hook().handler(message);
}

}  // namespace varitune
