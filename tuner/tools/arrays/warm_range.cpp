#include "tools/arrays/warm_range.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tools/arrays/nearness.hpp"
#include "tune/needs/probe_sizes.hpp"

namespace varitune {

WarmRange::WarmRange(const Instance& example, const WarmUp& asked,
                     const DraftedSpace::Names& tables)
    : example_(example.problem()) {
  const ProbeSizes sizes(example, {example.baseline()});
  const DraftedSpace::Names in_shapes = sizes_in_shapes(example.space());
  for (const auto& [name, value] : example_) {
    const auto range = asked.ranges.find(name);
    if (range == asked.ranges.end()) {
      const bool decides_work =
          in_shapes.contains(name) && !tables.contains(name) && !is_name_of_stride(name);
      if (decides_work || !value.is_integer() || sizes.is_compiled_in(name))
        fixed_.set(name, value);
      continue;
    }
    if (sizes.is_compiled_in(name) && range->second.first != range->second.second) {
      throw InputError(fmt::format(
          "{}: warm_up: '{}' is compiled in, so it can have no range. Warm up each of its values",
          example.space().name, name));
    }
    ranges_.insert(*range);
  }
}

bool WarmRange::holds(const Problem& problem) const {
  const auto is_same = [&](const Values::Entry& each) {
    return problem.at(each.first) == each.second;
  };
  const auto is_within = [&](const auto& each) {
    const Value& value = problem.at(each.first);
    return !(value < each.second.first) && !(each.second.second < value);
  };
  return std::ranges::all_of(fixed_, is_same) && std::ranges::all_of(ranges_, is_within);
}

// A variant is checked at all sizes below its own, and at few above, so the largest comes first.
std::vector<Problem> WarmRange::ladder() const {
  constexpr std::int64_t step = 4;
  std::vector<Problem> problems{example_};
  for (const auto& [name, range] : ranges_) {
    const std::int64_t least = std::min(std::max<std::int64_t>(range.first, 1), range.second);
    std::vector<Problem> more;
    for (Problem problem : problems) {
      for (std::int64_t size = range.second;; size = std::max(size / step, least)) {
        problem.set(name, size);
        more.push_back(problem);
        if (size == least) break;
      }
    }
    problems = std::move(more);
  }
  return problems;
}

}  // namespace varitune
