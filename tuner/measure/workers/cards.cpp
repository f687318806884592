#include "measure/workers/cards.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "launch/compile/toolkit.hpp"
#include "launch/device/cuda/gpu.hpp"
#include "measure/host/host.hpp"

namespace varitune {

std::vector<Card> select_cards(std::string_view selection) {
  std::vector<Card> cards;
  const auto add = [&](Card card) {
    const auto same = [&](const Card& other) { return other.index == card.index; };
    if (std::none_of(cards.begin(), cards.end(), same)) cards.push_back(std::move(card));
  };
  for (const std::string_view item : split(selection, ',')) {
    const std::string word = to_lower(trim(item));
    const Value index = Value::parse(word);
    if (word == "host") {
      add({describe_host()});
      continue;
    }
    if (word != "all" && !index.is_integer()) {
      throw NoDeviceError(fmt::format(
          "there is no device '{}'. Give a GPU's index, a list of them, all or host", item));
    }
    std::vector<GpuListing> gpus;
    try {
      gpus = list_gpus();
    } catch (const NoDeviceError& error) {
      throw NoDeviceError(
          fmt::format("there is no device '{}': {}. `--device host` runs kernels on the CPU", word,
                      error.what()));
    }
    if (word != "all" && (index < 0 || !(index < gpus.size()))) {
      throw NoDeviceError(
          fmt::format("there is no device {}: this machine has {}. `tune devices` lists them", word,
                      plural(gpus.size(), "GPU")));
    }
    for (int i = 0; i < std::ssize(gpus); ++i) {
      if (word == "all" || index == i) add({gpus[i].info, i, gpus[i].uuid});
    }
  }
  return cards;
}

std::vector<std::vector<Card>> group_by_model(const std::vector<Card>& cards) {
  std::vector<std::vector<Card>> groups;
  for (const Card& card : cards) {
    const auto group = std::find_if(groups.begin(), groups.end(), [&](const auto& members) {
      return members.front().info.name == card.info.name;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(card);
  }
  return groups;
}

std::unique_ptr<Compiler> make_compiler(const DeviceInfo& device, bool with_nvcc) {
  return device.is_host() ? make_host_compiler() : make_gpu_compiler(device.arch, with_nvcc);
}

std::string code_target(const DeviceInfo& device) {
  return device.is_host() ? "host" : fmt::format("sm_{}, CUDA {}", device.arch, toolkit().major);
}

Path find_worker(const Path& hint) {
  constexpr const char* name = "varitune-worker";
  if (const auto given = environment("VARITUNE_WORKER")) return *given;
  for (const Path& path : {executable_dir() / name, hint}) {
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  if (const auto found = find_program(name)) return *found;
  throw Error(fmt::format("{} is neither in {} nor on PATH. Set VARITUNE_WORKER to its path", name,
                          executable_dir().string()));
}

std::size_t usable_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace varitune
