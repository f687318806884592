#include "tune/loop/relatives.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/space/formulas.hpp"

namespace varitune {
namespace {

/// Each whole number of the problem moved alone, and all of them together. The nearest come first.
std::vector<Problem> sizes_around(const Problem& tuned) {
  std::vector<Problem> around;
  const auto add = [&](double factor, std::int64_t more) {
    Problem together = tuned;
    for (const auto& [name, value] : tuned) {
      if (!value.is_integer() || std::abs(value.as_double()) > 0x1p48) continue;
      const Value moved =
          std::max<std::int64_t>(std::llround(value.as_double() * factor) + more, 1);
      around.emplace_back(tuned).set(name, moved);
      together.set(name, moved);
    }
    around.push_back(std::move(together));
  };
  add(1, 1);
  for (const double factor : {2, 4, 16, 256}) add(factor, 0), add(1 / factor, 0);
  return around;
}

/// The valid points that follow from moving one parameter of `origin`, the nearest first. A move
/// may reset the parameters that depend on that one, which makes it a far one.
std::vector<Point> one_move_away(const Domain& domain, const Point& origin) {
  constexpr std::uint32_t most_steps = 16;
  std::vector<Point> near;
  for (std::uint32_t steps = 1; steps <= most_steps; ++steps) {
    for (std::size_t axis = 0; axis < origin.size(); ++axis) {
      for (const std::uint32_t value : {origin[axis] - steps, origin[axis] + steps}) {
        Point point = origin;
        point[axis] = value;
        if (value < domain.axes()[axis].values.size() && domain.admit(point))
          near.push_back(std::move(point));
      }
    }
  }
  std::ranges::stable_sort(near, {}, [&](const Point& point) {
    return std::transform_reduce(point.begin(), point.end(), origin.begin(), 0, std::plus<>(),
                                 std::not_equal_to<>());
  });
  return near;
}

}  // namespace

std::vector<Configuration> select_relatives(const Instance& instance, const Domain& domain,
                                            const ProblemTrials& trials,
                                            std::span<const ProblemTrials::Entry* const> ranked) {
  constexpr std::size_t most_of_each_kind = 3;
  const std::optional<Point> winner =
      ranked.empty() ? std::nullopt : domain.locate(ranked.front()->parameters());
  if (!winner) return {};
  /// Takes the sizes at which a variant is valid off the list, and says whether there were any.
  const auto takes_some = [&](const Configuration& variant, std::vector<Problem>& sizes) {
    const SizeConditions conditions(instance.space(), instance.device(), variant);
    return std::erase_if(sizes, [&](const Problem& size) {
             return conditions.hold(view_of(instance.space(), size));
           }) > 0;
  };
  std::vector<Problem> ruled_out = sizes_around(instance.problem());
  takes_some(ranked.front()->parameters(), ruled_out);
  if (ruled_out.empty()) return {};

  std::vector<Configuration> tried, untried;
  std::vector<Problem> left = ruled_out;
  for (const ProblemTrials::Entry* entry : ranked) {
    if (left.empty() || tried.size() == most_of_each_kind) break;
    Configuration variant = entry->parameters();
    if (domain.locate(variant) && takes_some(variant, left)) tried.push_back(std::move(variant));
  }
  for (const Point& point : one_move_away(domain, *winner)) {
    if (ruled_out.empty() || untried.size() == most_of_each_kind) break;
    Configuration variant = domain.configuration(point);
    if (!trials.find(variant) && !trials.failures().find(variant) && takes_some(variant, ruled_out))
      untried.push_back(std::move(variant));
  }
  tried.insert(tried.end(), untried.begin(), untried.end());
  return tried;
}

}  // namespace varitune
