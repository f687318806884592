#include "tools/formats/recorded/rows.hpp"

#include <map>

#include "core/support/text.hpp"

namespace varitune::recorded {

std::optional<double> microseconds_in(std::string_view unit) {
  // Published T4 files have "miliseconds". The two micro signs are U+00B5 and U+03BC.
  static const std::map<std::string, double> units{
      {"ns", 1e-3}, {"nanoseconds", 1e-3}, {"us", 1},       {"µs", 1},
      {"μs", 1},    {"microseconds", 1},   {"ms", 1e3},     {"milliseconds", 1e3},
      {"s", 1e6},   {"miliseconds", 1e3},  {"seconds", 1e6}};
  const auto found = units.find(to_lower(trim(unit)));
  return found == units.end() ? std::nullopt : std::optional(found->second);
}

bool add_row(Recording& recording, const Configuration& configuration,
             std::optional<double> time_us) {
  if (recording.rows.empty()) {
    recording.parameters.clear();
    for (const auto& entry : configuration) recording.parameters.push_back(entry.first);
  }
  if (configuration.size() != recording.parameters.size()) return false;
  Recording::Row row{{}, time_us};
  row.values.reserve(configuration.size());
  for (const std::string& name : recording.parameters) {
    const Value* value = configuration.find(name);
    if (value == nullptr) return false;
    row.values.push_back(*value);
  }
  recording.rows.push_back(std::move(row));
  return true;
}

}  // namespace varitune::recorded
