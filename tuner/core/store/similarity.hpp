#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include <varitune/value.hpp>

namespace varitune {

/// Whether a problem has each of the values in `wanted`, whatever else it has.
inline bool has_values(const Problem& problem, const Problem& wanted) {
  return std::ranges::all_of(wanted, [&](const Values::Entry& entry) {
    const Value* value = problem.find(entry.first);
    return value != nullptr && *value == entry.second;
  });
}

/// How far apart two problems are, over the values that `wanted` has: the sum of the squared
/// differences in log(1 + |v|). Nothing where a string, such as an element type, differs.
inline std::optional<double> problem_distance(const Problem& wanted, const Problem& stored) {
  const auto scale = [](const Value& value) { return std::log1p(std::abs(value.as_double())); };
  double sum = 0;
  for (const auto& [name, value] : wanted) {
    const Value* found = stored.find(name);
    const Value other = found != nullptr ? *found : Value();
    if (value == other) continue;
    if (value.is_string() || other.is_string()) return std::nullopt;
    sum += std::pow(scale(value) - scale(other), 2);
  }
  return sum;
}

}  // namespace varitune
