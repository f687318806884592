#include "tools/arrays/nearness.hpp"

#include <algorithm>
#include <cmath>

#include "core/lookup/result_index.hpp"
#include "tune/needs/probe_sizes.hpp"

namespace varitune {

bool is_near(const Space& space, const Problem& asked, const Problem& tuned,
             const DraftedSpace::Names& tables) {
  const DraftedSpace::Names in_shapes = sizes_in_shapes(space);
  for (const double direction : {1, -1}) {
    bool is_an_array_far = false, is_an_argument_far = false;
    for (const auto& [name, value] : asked) {
      const Value* other = tuned.find(name);
      if (other && direction * (log_size(value) - log_size(*other)) <= std::log(8.0)) continue;
      is_an_array_far |= in_shapes.contains(name);
      is_an_argument_far |= !tables.contains(name);
    }
    if (is_an_array_far && is_an_argument_far) return false;
  }
  return true;
}

bool is_compiled_anew(const Instance& asked, const Choice& choice) {
  const ProbeSizes sizes(asked, {choice.parameters});
  return std::ranges::any_of(choice.problem, [&](const Values::Entry& tuned) {
    const Value* value = asked.problem().find(tuned.first);
    return sizes.is_compiled_in(tuned.first) && (!value || *value != tuned.second);
  });
}

bool LiveCheckCount::add(const Space& space, const Problem& problem,
                         const DraftedSpace::Names& tables) {
  const DraftedSpace::Names in_shapes = sizes_in_shapes(space);
  Problem shapes, arguments;
  for (const auto& [name, value] : problem) {
    if (in_shapes.contains(name)) shapes.set(name, value);
    if (!tables.contains(name)) arguments.set(name, value);
  }
  if (shapes_.contains(shapes.key()) || arguments_.contains(arguments.key())) return false;
  shapes_.insert(shapes.key());
  arguments_.insert(arguments.key());
  if (++count_ <= most_) return false;
  most_ *= 4;
  return true;
}

}  // namespace varitune
