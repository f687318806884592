#include "measure/trial/blind_spots.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace varitune {
namespace {

/// What a lazy kernel might leave in an output.
struct Impostor {
  std::size_t position;
  const char* name;                // as in BlindSpot::passes
  std::optional<double> constant;  // nothing: the buffer stays as it was filled
};

/// The constants that are within the tolerance of a sample of the right values.
struct Interval {
  double low = -INFINITY, high = INFINITY;
};

Interval passing_constants(Runner& runner, const View& right, const Expectation& expected) {
  Interval passing;
  for (const Sample& sample : runner.kernels().sample(right, 0, expected.box, INFINITY)) {
    const double allowed =
        expected.tolerance->abs + expected.tolerance->rel * std::abs(sample.right);
    passing = {std::fmax(passing.low, sample.right - allowed),
               std::fmin(passing.high, sample.right + allowed)};
  }
  return passing;
}

/// Those that a sample does not rule out, the most telling first.
void add_impostors(std::vector<Impostor>& all, Runner& runner, const InputSet& set,
                   std::size_t position) {
  const Expectation& expected = set.outputs().at(position).expectation;
  const View right = set.right(position);
  const std::uint64_t compared = element_count(expected.box);
  if (compared == 0) all.push_back({position, "nothing_compared", 0});
  const auto [low, high] = passing_constants(runner, right, expected);
  const bool no_numbers = std::isinf(low) && right.type.is_floating();
  if (no_numbers) all.push_back({position, "not_a_number", NAN});
  if (runner.buffers().argument(position).has_role(Role::inout))
    all.push_back({position, "unchanged"});
  if (low <= 0 && 0 <= high) all.push_back({position, "zeros", 0});
  if (compared <= 1 || low > high) return;
  if (std::isfinite(low)) all.push_back({position, "constant", std::midpoint(low, high)});
  if (no_numbers)
    all.insert(all.end(), {{position, "constant", low}, {position, "constant", high}});
}

bool gets_through(const Impostor& impostor, Runner& runner, const InputSet& set) {
  const View view = runner.buffers().view(impostor.position);
  const Expectation& expected = set.outputs().at(impostor.position).expectation;
  if (impostor.name == std::string_view("nothing_compared"))
    return element_count(expected.box) == 0;
  if (const std::optional<double> constant = impostor.constant) {
    runner.kernels().fill(view, {.kind = buffer_kernel::Pattern::uniform_real,
                                 .offset = *constant,
                                 .lowest = *constant,
                                 .highest = *constant});
  } else {
    runner.buffers().restore(impostor.position);
  }
  return !find_mismatch(runner.kernels(), view, expected);
}

}  // namespace

bool has_teeth(Runner& runner, const InputSet& set, std::size_t position) {
  std::vector<Impostor> impostors;
  add_impostors(impostors, runner, set, position);
  return std::ranges::none_of(
      impostors, [&](const Impostor& each) { return gets_through(each, runner, set); });
}

std::vector<BlindSpot> find_blind_spots(Testbed& testbed) {
  Runner& runner = testbed.runner();
  std::vector<Impostor> impostors;
  const InputSet& first = testbed.use(Inputs::first);
  for (const auto& [position, output] : first.outputs())
    add_impostors(impostors, runner, first, position);
  for (const Inputs inputs : testbed.input_sets()) {
    std::erase_if(impostors, [&](const Impostor& each) {
      return !gets_through(each, runner, testbed.use(inputs));
    });
  }
  std::vector<BlindSpot> spots;
  for (const Impostor& impostor : impostors) {
    const std::string& name = runner.buffers().argument(impostor.position).name;
    if (spots.empty() || spots.back().argument != name) spots.push_back({name, impostor.name});
  }
  return spots;
}

}  // namespace varitune
