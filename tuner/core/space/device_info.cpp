#include "core/space/device_info.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/support/checked_json.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

/// A typical data-centre card of an architecture, or the largest desktop one.
struct Generation {
  int arch, sm_count, threads_per_sm;
  std::uint64_t block_shared_kib, sm_shared_kib, l2_mib;
};

constexpr auto generations = std::to_array<Generation>({
    {50, 5, 2048, 48, 64, 2},        {52, 24, 2048, 48, 96, 3},     {53, 2, 2048, 48, 64, 1},
    {60, 56, 2048, 48, 64, 4},       {61, 30, 2048, 48, 96, 3},     {62, 2, 2048, 48, 64, 1},
    {70, 80, 2048, 96, 96, 6},       {72, 8, 2048, 96, 96, 1},      {75, 40, 1024, 64, 64, 4},
    {80, 108, 2048, 163, 164, 40},   {86, 84, 1536, 99, 100, 6},    {87, 16, 1536, 163, 164, 4},
    {88, 12, 1536, 99, 100, 4},      {89, 128, 1536, 99, 100, 72},  {90, 132, 2048, 227, 228, 50},
    {100, 148, 2048, 227, 228, 126}, {101, 20, 1536, 227, 228, 32},  // CUDA 12's name for sm_110
    {103, 148, 2048, 227, 228, 126}, {110, 20, 1536, 227, 228, 32}, {120, 170, 1536, 99, 100, 96},
    {121, 48, 1536, 99, 100, 24},
});

const Generation& generation_at_or_below(int arch) {
  const Generation* nearest = &generations.front();
  for (const Generation& generation : generations) {
    if (generation.arch <= arch) nearest = &generation;
  }
  return *nearest;
}

template <typename Device, typename Visit>
void each_field(Device& device, Visit visit) {
  visit("name", device.name);
  visit("description", device.description);
  visit("driver", device.driver);
  visit("arch", device.arch);
  visit("sm_count", device.sm_count);
  visit("max_threads_per_block", device.max_threads_per_block);
  visit("max_threads_per_sm", device.max_threads_per_sm);
  visit("max_block", device.max_block);
  visit("max_grid", device.max_grid);
  visit("max_shared_bytes", device.max_shared_bytes);
  visit("shared_bytes_per_sm", device.shared_bytes_per_sm);
  visit("l2_bytes", device.l2_bytes);
  visit("memory_bytes", device.memory_bytes);
}

}  // namespace

std::string DeviceInfo::slug() const { return slugify(name); }

DeviceInfo DeviceInfo::for_arch(int arch) {
  const Generation& nearest = generation_at_or_below(arch);
  return {.name = fmt::format("sm_{}", arch),
          .arch = arch,
          .sm_count = nearest.sm_count,
          .max_threads_per_sm = nearest.threads_per_sm,
          .max_shared_bytes = nearest.block_shared_kib << 10,
          .shared_bytes_per_sm = nearest.sm_shared_kib << 10,
          .l2_bytes = nearest.l2_mib << 20};
}

int DeviceInfo::known_arch_like(int arch) { return generation_at_or_below(arch).arch; }

std::string slugify(std::string_view name) {
  std::string slug;
  for (const char c : to_lower(name)) {
    if ((c >= 'a' && c <= 'z') || (c >= '0' && c <= '9')) {
      slug += c;
    } else if (!slug.ends_with('-')) {
      slug += '-';
    }
  }
  return slug;
}

void to_json(Json& json, const DeviceInfo& device) {
  json = Json::object();
  each_field(device, [&](const char* key, const auto& field) { json[key] = field; });
}

void from_json(const Json& json, DeviceInfo& device) {
  if (!json.contains("name")) throw InputError("a device has no name");
  device = {};
  each_field(device, [&](const char* key, auto& field) {
    try {
      if (json.contains(key))
        field = checked_get<std::remove_reference_t<decltype(field)>>(json[key]);
    } catch (const Json::exception&) {
      throw InputError(fmt::format("a device's {} cannot be {}", key, dump(json[key])));
    }
  });
}

}  // namespace varitune
