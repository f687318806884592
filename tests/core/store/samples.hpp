// Small stored things for the tests of the store and of what reads it.
#pragma once

#include <string>
#include <vector>

#include "core/space/reader.hpp"
#include "core/store/winners.hpp"
#include "core/support/random.hpp"
#include "testing/update_winners.hpp"

namespace varitune::test {

inline constexpr std::string_view scale_space = R"json({
  "name": "scale",
  "kernel": {"source": "scale.cu", "entry": "scale"},
  "problems": [{"n": [1000, 64]}],
  "parameters": {"BLOCK": [32, 64, 128, 256], "STAGING": ["global", "shared"]},
  "arguments": [{"name": "x", "type": "float32", "shape": ["n"], "role": "inout",
                 "fill": {"uniform": [0, 1]}}],
  "launch": {"block": ["BLOCK"], "grid": ["ceil_div(n, BLOCK)"]},
  "reference": {"parameters": {"BLOCK": 32}},
  "metrics": {"bytes": "8 * n"}
})json";

inline Space sample_space(const Path& folder = "/nowhere") {
  return parse_space(scale_space, "scale.json", folder);
}

inline DeviceInfo sample_device(std::string name = "NVIDIA H100 80GB HBM3") {
  return {.name = std::move(name), .driver = "13.0"};
}

inline Configuration block(int size, const char* staging = "global") {
  return {{"BLOCK", size}, {"STAGING", staging}};
}

inline Trial ok_trial(Configuration parameters, double time_us, std::int64_t finished = 1) {
  return {.context = "c1",
          .fingerprint = "f1",
          .problem = {{"n", 1000}},
          .parameters = std::move(parameters),
          .outcome = {.timing = Timing{time_us}, .validated = true},
          .finished = finished};
}

inline Trial failed_trial(Configuration parameters, Status status, std::string message = "") {
  Trial trial = ok_trial(std::move(parameters), 0);
  trial.outcome = {status, std::move(message)};
  return trial;
}

/// The result in which `trial` won.
inline Result won_by(const Trial& trial) {
  return {.problem = trial.problem,
          .context = trial.context,
          .fingerprint = trial.fingerprint,
          .compiler = "NVRTC 13.0",
          .validated = trial.outcome.validated,
          .ranking = {{trial.parameters, *trial.outcome.timing, {}}},
          .finished = trial.finished};
}

inline void store(const Path& cache, const Result& result, const Space& space = sample_space(),
                  const DeviceInfo& device = sample_device()) {
  update_winners(cache, device, space, result.problem, {}, [&](const Result*) { return result; });
}

struct Warnings {
  std::vector<std::string> all;
  Warn take() {
    return [this](const std::string& message) { all.push_back(message); };
  }
};

inline std::string random_text(Random& random) {
  static const std::vector<std::string> pieces{
      "a", "Z", "0", " ", "\"", "\\", "\n", "\r", "{", "]", ",", "=", "µ", "日", std::string(1, 0)};
  std::string text;
  for (auto left = random.below(8); left > 0; --left) text += pieces[random.below(pieces.size())];
  return text;
}

inline Values random_values(Random& random) {
  Values values;
  for (auto left = random.below(5); left > 0; --left) {
    const std::vector<Value> kinds{random.below(2) == 0,
                                   static_cast<std::int64_t>(random.next()),
                                   random.next(),
                                   random.unit() * 1e9,
                                   2.0,
                                   random_text(random)};
    values.set(random_text(random), kinds[random.below(kinds.size())]);
  }
  return values;
}

inline Timing random_timing(Random& random) {
  return {1 + random.unit() * 1e4, random.unit(), static_cast<int>(random.below(3)),
          1 + static_cast<int>(random.below(3)), random.below(2) == 0};
}

inline Resources random_resources(Random& random) {
  return {static_cast<int>(random.below(3)), random.below(3) << 40, random.below(3),
          static_cast<int>(random.below(3)), static_cast<double>(random.below(5)) / 4};
}

}  // namespace varitune::test
