// recorded.jsonl has an H100's profiles of the pairs in benchmarks/explain, whose run.py makes it.
#pragma once

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/store/explanations.hpp"
#include "core/support/text.hpp"
#include "testing/testing.hpp"
#include "tune/explain/rules/explain.hpp"

namespace varitune {

struct RecordedPair {
  std::string name;
  std::vector<std::string> causes;
  std::vector<int> lines;
  Profile slower, faster;

  Explanation explained() const { return explain(faster, slower, {.name = "NVIDIA H100"}); }

  Explanation alone() const { return explain_alone(slower, {.name = "NVIDIA H100"}); }

  RecordedPair without_counters() const {
    RecordedPair plain = *this;
    for (Profile* side : {&plain.slower, &plain.faster}) {
      for (Profile::Launch& launch : side->launches) {
        std::erase_if(launch.measurements, [](const auto& each) {
          return !is_among(each.first,
                           "blocks threads registers shared_bytes local_bytes blocks_per_sm");
        });
      }
    }
    return plain.without_line_counts();
  }

  RecordedPair without_line_counts() const {
    RecordedPair plain = *this;
    for (Profile* side : {&plain.slower, &plain.faster}) {
      for (Profile::Launch& launch : side->launches) {
        for (Profile::Line& line : launch.lines) {
          std::erase_if(line.measurements,
                        [](auto& each) { return !each.first.starts_with("code"); });
        }
      }
    }
    return plain;
  }

  bool accepts(const Explanation& explanation) const {
    return std::ranges::count(causes, explanation.causes.at(0).cause) > 0;
  }
};

inline const std::vector<RecordedPair>& recorded_pairs() {
  static const std::vector<RecordedPair> all = [] {
    std::vector<RecordedPair> pairs;
    const std::string text = read_file(test::source_dir() / "tests/tune/explain/recorded.jsonl");
    for (const std::string_view line : split(trim(text), '\n')) {
      const Json json = Json::parse(line);
      const auto sides = json.get<Explanation>();
      pairs.push_back({json["name"], json["expected"], json["lines"], sides.slower, sides.faster});
    }
    return pairs;
  }();
  return all;
}

inline RecordedPair pair_named(std::string_view name) {
  return *std::ranges::find(recorded_pairs(), name, &RecordedPair::name);
}

}  // namespace varitune
