#include "tune/needs/probe_sizes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace varitune {
namespace {

bool gives_a_shape(const Space& space, const std::string& name) {
  const auto reads_it = [&](const Expression& extent) {
    return std::ranges::count(space.problem_values_read(extent), name) > 0;
  };
  return std::ranges::any_of(space.arguments, [&](const spec::Argument& each) {
    return each.as<spec::Buffer>() && std::ranges::any_of(each.buffer().shape, reads_it);
  });
}

}  // namespace

ProbeSizes::ProbeSizes(const Instance& tuned, const std::vector<Configuration>& variants)
    : tuned_(tuned) {
  const Space& space = tuned_.space();
  const auto note = [&](const Expression& expression) {
    for (const std::string& name : space.problem_values_read(expression)) compiled_in_.insert(name);
  };
  for (const Configuration& variant : variants) {
    const std::vector<Program::Macro> macros = tuned_.variant(variant).program.macros;
    for (const spec::Define& define : space.defines) {
      if (std::ranges::count(macros, define.name, &Program::Macro::name) > 0) note(define.value);
    }
  }
  std::vector<std::string> texts = space.options;
  for (const spec::Step& step : space.launch.steps) texts.push_back(step.entry);
  for (const std::string& text : texts) {
    for (const std::string& name : placeholders(text)) note({name, space.file});
  }
  // A problem that stands beside a range is probed as far down as it would be without that range.
  const bool is_listed_alone =
      std::ranges::count(space.problems, tuned_.problem()) >
      std::ranges::count(space.ranges, tuned_.problem(), &ProblemRange::middle);
  for (const auto& [name, value] : tuned_.problem()) {
    if (value.is_string()) continue;
    const double number = value.as_double();
    const bool is_size = value.is_integer() || (value.is_real() && number == std::floor(number) &&
                                                gives_a_shape(space, name));
    if (!is_size || std::abs(number) > 0x1p52) {
      unvaried_.push_back(name);
      continue;
    }
    const auto whole = static_cast<std::int64_t>(number);
    Size& size = sizes_.emplace_back(
        Size{name, whole, 1, whole, is_compiled_in(name), gives_a_shape(space, name)});
    for (const ProblemRange& range : space.ranges) {
      const auto extent = std::ranges::find(range.extents, name, &Extent::name);
      if (extent == range.extents.end() || !extent->holds(value)) continue;
      if (!is_listed_alone) size.least = std::max<std::int64_t>(extent->low, 1);
      size.greatest = extent->high;
    }
  }
}

bool ProbeSizes::is_free(std::size_t size, const Limits& limits) const {
  return !sizes_[size].is_compiled_in && limits[size].checked_multiple > 0 &&
         !(limits[size].least && limits[size].most);
}

// Only the remainder makes a size awkward, so `small` puts that on a size which is quick to run.
Problem ProbeSizes::neighbour(const Limits& limits, std::int64_t offset, bool small) const {
  const auto large =
      std::ranges::count_if(sizes_, [](const Size& size) { return size.tuned > 64; });
  const std::int64_t quick = large <= 1 ? 1024 : large == 2 ? 128 : 64;
  Problem problem = tuned_.problem();
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    if (!is_free(i, limits)) continue;
    const std::int64_t unit = unit_of(limits[i]), tuned = sizes_[i].tuned;
    const auto units = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(quick / unit));
    const std::int64_t shrunk = unit * std::max<std::int64_t>(units, 64);
    const bool shrinks = small && 2 * shrunk <= tuned && shrunk > sizes_[i].least;
    const std::int64_t base = shrinks ? shrunk : tuned;
    // The steps differ, so that sizes which were equal no longer are. No tile divides all of them.
    constexpr std::array<std::int64_t, 6> first_steps{1, 7, 11, 13, 17, 19};
    const std::int64_t odd = offset == 1 ? first_steps[i % first_steps.size()] : i % 2 == 0 ? 1 : 3;
    std::int64_t step = unit * odd * std::min(offset, std::max<std::int64_t>(4, base / unit / 2));
    if ((limits[i].most || tables_.contains(sizes_[i].name)) && !shrinks) step = -std::abs(step);
    if (step > 0 || base + step >= sizes_[i].least) problem.set(sizes_[i].name, base + step);
  }
  return problem;
}

Problem ProbeSizes::round(const Limits& limits) const {
  const Problem small = neighbour(limits, 0, true);
  Problem problem = tuned_.problem();
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    if (!is_free(i, limits) || sizes_[i].tuned <= 0) continue;
    const std::int64_t unit = unit_of(limits[i]), least = limits[i].least.value_or(0);
    const auto from =
        std::max(static_cast<std::int64_t>(small.at(sizes_[i].name).as_double()), least);
    auto size = unit * static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(from / unit));
    if (size > limits[i].most.value_or(size)) size /= 2;
    if (size >= std::max(least, unit) && sizes_[i].tuned % size != 0)
      problem.set(sizes_[i].name, size);
  }
  return problem;
}

Problem ProbeSizes::cut_to(const Limits& limits, std::int64_t most) const {
  Problem problem = tuned_.problem();
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    if (!is_free(i, limits) || sizes_[i].tuned < tiny_size) continue;
    const std::int64_t unit = unit_of(limits[i]);
    const std::int64_t least = std::max(sizes_[i].least, limits[i].least.value_or(0));
    std::int64_t size = unit;
    while (size < least || 2 * size <= std::min(most, sizes_[i].tuned)) size *= 2;
    problem.set(sizes_[i].name, std::min(size, sizes_[i].tuned));
  }
  return problem;
}

Problem ProbeSizes::halved(const Limits& limits, int times, std::int64_t units_more) const {
  Problem problem = tuned_.problem();
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    if (!is_free(i, limits)) continue;
    const std::int64_t unit = unit_of(limits[i]), few = times == to_one ? 1 : 3 + 2 * (i % 2);
    const std::int64_t size = std::max({sizes_[i].tuned >> times, sizes_[i].least, few});
    problem.set(sizes_[i].name,
                std::min(sizes_[i].tuned, ((size + unit - 1) / unit + units_more) * unit));
  }
  return problem;
}

Problem ProbeSizes::doubled(const Limits& limits) const {
  Problem problem = tuned_.problem();
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    if (is_free(i, limits) && sizes_[i].gives_a_shape && !limits[i].most)
      problem.set(sizes_[i].name, 2 * sizes_[i].tuned);
  }
  return problem;
}

Problem ProbeSizes::tiny(const std::vector<Limits>& limits) const {
  constexpr std::int64_t largest_unit = 1 << 30;
  Problem problem = tuned_.problem();
  for (std::size_t i = 0; i < sizes_.size(); ++i) {
    std::int64_t unit = tiny_size, least = sizes_[i].least;
    for (const Limits& each : limits) {
      unit = std::min(std::lcm(unit, std::max<std::int64_t>(unit_of(each[i]), 1)), largest_unit);
      least = std::max(least, is_free(i, each) ? each[i].least.value_or(0) : sizes_[i].tuned);
    }
    problem.set(sizes_[i].name, std::min(sizes_[i].tuned, (least + unit - 1) / unit * unit));
  }
  return problem;
}

bool ProbeSizes::takes_at_most(const Problem& problem, std::uint64_t bytes) const {
  try {
    return Instance(tuned_.shared_bundle(), problem, tuned_.device()).buffer_bytes() <= bytes;
  } catch (const InputError&) {
    return false;  // such as a shape that is not whole
  }
}

bool ProbeSizes::is_small(const Problem& problem) const { return takes_at_most(problem, 16 << 20); }

bool ProbeSizes::is_affordable(const Problem& problem) const {
  return is_small(problem) || takes_at_most(problem, tuned_.buffer_bytes());
}

}  // namespace varitune
