#include "core/space/ranges.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace varitune {

bool Extent::holds(const Value& value) const {
  const auto* size = std::get_if<std::int64_t>(&value.storage());
  return size && *size >= low && *size <= high && (step == 1 || (*size - low) % step == 0);
}

std::int64_t Extent::nearest(double size) const {
  const double steps = std::round((size - static_cast<double>(low)) / static_cast<double>(step));
  const std::int64_t most = (high - low) / step;
  return low + step * static_cast<std::int64_t>(std::clamp(steps, 0.0, static_cast<double>(most)));
}

std::int64_t Extent::at(double position) const {
  // Half a step at each end gives the bounds their share, and lets the range start at 0.
  const double half = static_cast<double>(step) / 2;
  const double from =
      std::max(static_cast<double>(low) - std::min(half, static_cast<double>(low) / 2), 0.25);
  return nearest(from * std::pow((static_cast<double>(high) + half) / from, position));
}

std::int64_t Extent::middle() const {
  const auto halfway = static_cast<double>(std::max<std::int64_t>(at(0.5), 1));
  return nearest(std::exp2(std::round(std::log2(halfway))));
}

bool ProblemRange::holds(const Problem& problem) const {
  return std::ranges::all_of(middle, [&](const Values::Entry& entry) {
    const Value* value = problem.find(entry.first);
    const auto extent = std::ranges::find(extents, entry.first, &Extent::name);
    if (value == nullptr || extent != extents.end()) return value && extent->holds(*value);
    return *value == entry.second || std::ranges::any_of(computed, [&](const auto& each) {
      return each.first == entry.first;
    });
  });
}

Problem ProblemRange::with(std::span<const std::int64_t> sizes) const {
  Scope scope{middle};
  for (std::size_t i = 0; i < extents.size(); ++i) scope.values.set(extents[i].name, sizes[i]);
  for (const auto& [name, expression] : computed)
    scope.values.set(name, expression.evaluate(scope));
  return scope.values;
}

std::string range_text(const Problem& middle, std::span<const Extent> extents) {
  Problem shown = middle;
  for (const auto& [name, low, high, step] : extents) {
    shown.set(name, fmt::format("{}..{}{}", low, high, step == 1 ? "" : fmt::format("/{}", step)));
  }
  return shown.text(" ");
}

}  // namespace varitune
