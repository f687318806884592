// A space in a scratch folder, with made-up winners and a record of the library's warnings.
#pragma once

#include <varitune/lookup.hpp>

#include "core/space/reader.hpp"
#include "core/store/winners.hpp"
#include "core/variant/bundle.hpp"
#include "testing/testing.hpp"
#include "testing/update_winners.hpp"

namespace varitune::test {

inline DeviceInfo gpu(std::string name, int arch, int sm_count = 100) {
  DeviceInfo device = DeviceInfo::for_arch(arch);
  device.name = std::move(name);
  device.sm_count = sm_count;
  return device;
}

class Stored : public ::testing::Test {
 protected:
  Stored() {
    set_warning_handler([this](const std::string& message) { warnings += message + '\n'; });
  }
  ~Stored() override { set_warning_handler({}); }

  Path cache() const { return folder.path() / "results"; }

  /// Stores a result as a tuning run of that file would, whose finalists pass at every size.
  void store(const Path& file, const DeviceInfo& device, const Problem& problem,
             const std::vector<Configuration>& ranking,
             const std::vector<Configuration>& failed = {}, const Path& cache_dir = {}) const {
    const Bundle bundle = make_bundle(read_space(file));
    Result result{.problem = problem,
                  .context = "context",
                  .fingerprint = source_fingerprint(bundle),
                  .validated = true,
                  .failed = failed,
                  .check_level = CheckLevel::hazards};
    for (const Configuration& parameters : ranking) {
      result.ranking.push_back({.parameters = parameters,
                                .timing = {.time_us = 10.0 + result.ranking.size(), .samples = 5},
                                .needs = {.probed = true}});
    }
    update_winners(
        cache_dir.empty() ? cache() : cache_dir, device, bundle.space, problem,
        [](const std::string& message) { ADD_FAILURE() << message; },
        [&](const Result*) { return result; });
  }

  void amend(const Path& file, const DeviceInfo& device, const Problem& problem,
             const std::function<void(Result&)>& change) const {
    update_winners(cache(), device, read_space(file), problem, {}, [&](const Result* stored) {
      Result result = *stored;
      change(result);
      return result;
    });
  }

  /// The needs of a variant that passed from 0 up to a size.
  static Needs checked_up_to(const char* name, std::int64_t most) {
    return {.probed = true, .sizes = {{.name = name, .checked_between = std::pair(0, most)}}};
  }

  Scratch folder;
  std::string warnings;
};

/// A space whose configurations are a block size each.
class StoredBlur : public Stored {
 protected:
  StoredBlur() { folder.write("spaces/blur.cu", "__global__ void blur(float*) {}\n"); }

  static Problem size(int width, int height, const char* type = "float32") {
    return {{"width", width}, {"height", height}, {"TYPE", type}};
  }
  static Configuration block(int threads) { return {{"BLOCK", threads}}; }

  const DeviceInfo h100 = gpu("NVIDIA H100", 90, 132);
  const Path space = folder.write("spaces/blur.json", R"json({
    "kernel": {"source": "blur.cu", "entry": "blur"},
    "problems": [{"width": [512, 4096], "height": 512, "TYPE": ["float32", "float64"]}],
    "parameters": {"BLOCK": [32, 64, 128, 256, 512]},
    "constraints": ["BLOCK <= width"],
    "arguments": [{"name": "out", "type": "{TYPE}", "shape": ["height", "width"], "role": "out"}],
    "launch": {
      "block": ["BLOCK"],
      "grid": ["ceil_div(width, BLOCK)", "ceil_div(height * 32, BLOCK)"],
      "shared_bytes": "BLOCK * 256"
    },
    "reference": "none"
  })json");
};

}  // namespace varitune::test
