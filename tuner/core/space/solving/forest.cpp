#include "core/space/solving/forest.hpp"

#include <algorithm>
#include <cmath>

namespace varitune::solving {
namespace {

/// The axes among `unbound` that rules link to `axis`, directly or through others.
AxisSet linked_to(std::size_t axis, const AxisSet& unbound, const Rules& rules) {
  AxisSet group, before;
  for (group.set(axis); group != before;) {
    before = group;
    for (const Rule* rule : rules) {
      if ((rule->axes & group).any()) group |= rule->axes & unbound;
    }
  }
  return group;
}

}  // namespace

Forest::Forest(Model& model, const Rules& checks) : model_(model) {
  Rules rules;
  for (const Rule* rule : Model::with_defines(checks)) {
    (rule->axes.none() ? constants_ : rules).push_back(rule);
  }
  AxisSet all;
  for (std::size_t axis = 0; axis < model.axes().size(); ++axis) all.set(axis);
  trees_ = grow(all, rules);
}

std::vector<Forest::Branch> Forest::grow(AxisSet axes, const Rules& rules) const {
  std::vector<Branch> branches;
  for (std::size_t first = 0; axes.any(); ++first) {
    if (!axes[first]) continue;
    AxisSet group = linked_to(first, axes, rules);
    axes &= ~group;
    Rules own, later;
    std::copy_if(rules.begin(), rules.end(), std::back_inserter(own),
                 [&](const Rule* rule) { return (rule->axes & group).any(); });
    Branch& branch = branches.emplace_back();
    branch.axis = own.empty() ? first : choose_axis(group, own);
    group.reset(branch.axis);
    for (const Rule* rule : own)
      ((rule->axes & group).any() ? later : branch.rules).push_back(rule);
    branch.bound = ~group;
    // With one axis to go, trying its values costs little more than a forecast would.
    std::copy_if(later.begin(), later.end(), std::back_inserter(branch.forecasts),
                 [&](const Rule* rule) {
                   return !rule->forecast.empty() && rule->axes[branch.axis] &&
                          (rule->axes & group).count() > 1;
                 });
    branch.children = grow(group, later);
  }
  return branches;
}

/// Works towards the check that is cheapest to finish, so that it prunes early. Of that check's
/// axes, the one in most checks comes first, since binding it is likeliest to split the rest.
std::size_t Forest::choose_axis(const AxisSet& unbound, const Rules& rules) const {
  const std::size_t count = model_.axes().size();
  std::vector<int> uses(count);
  AxisSet cheapest;
  double least = INFINITY;
  for (const Rule* rule : rules) {
    if (rule->kind == Rule::Kind::define) continue;
    const AxisSet open = rule->axes & unbound;
    double combinations = 1;
    for (std::size_t axis = 0; axis < count; ++axis) {
      if (!open[axis]) continue;
      combinations *= model_.range(axis).count;
      ++uses[axis];
    }
    if (cheapest.none() || combinations < least) cheapest = open, least = combinations;
  }
  std::size_t best = count;
  for (std::size_t axis = 0; axis < count; ++axis) {
    if (cheapest[axis] && (best == count || uses[axis] > uses[best])) best = axis;
  }
  return best;
}

/// Binds a value. Errors are left to the check of the whole point.
bool Forest::accepts(const Branch& branch, std::uint32_t offset, Foresight foresight) {
  std::exception_ptr ignored;
  model_.bind(branch.axis, model_.range(branch.axis).first + offset);
  return !model_.apply(branch.rules, ignored) &&
         (foresight == Foresight::off || !model_.foresee(branch.forecasts, branch.bound));
}

/// Means nothing once the budget is spent.
Forest::Tally Forest::count(const Branch& branch, const Budget& budget) {
  const Range range = model_.range(branch.axis);
  if (branch.rules.empty() && branch.children.empty()) return {static_cast<double>(range.count)};
  Tally total;
  for (std::uint32_t i = 0; i < range.count && !budget.spent(); ++i) {
    Tally here{1};
    model_.bind(branch.axis, range.first + i);
    if (model_.apply(branch.rules, here.error) || model_.foresee(branch.forecasts, branch.bound)) {
      continue;
    }
    for (const Branch& child : branch.children) {
      const Tally below = count(child, budget);
      here.count *= below.count;
      if (here.count == 0) break;
      if (below.error && !here.error) here.error = below.error;
    }
    total.count += here.count;
    if (here.error && here.count > 0 && !total.error) total.error = here.error;
  }
  return total;
}

/// Knuth's estimator: goes down once, choosing at random among the values that fit, and gives the
/// product of the numbers of choices. Its mean is the count, and it is 0 at a dead end.
double Forest::probe(const Branch& branch, Random& random, Foresight foresight) {
  constexpr std::uint32_t most_tried = 64;
  const std::uint32_t size = model_.range(branch.axis).count;
  const bool free =
      branch.rules.empty() && (foresight == Foresight::off || branch.forecasts.empty());
  const std::uint32_t tried = free ? 1 : std::min(size, most_tried);
  std::uint32_t fitting = 0, chosen = 0;
  for (std::uint32_t i = 0; i < tried; ++i) {
    const auto offset = tried == size ? i : static_cast<std::uint32_t>(random.below(size));
    if (accepts(branch, offset, foresight) && random.below(++fitting) == 0) chosen = offset;
  }
  if (fitting == 0) return 0;
  if (tried > 1) accepts(branch, chosen, Foresight::off);
  double weight = static_cast<double>(size) * fitting / tried;
  for (const Branch& child : branch.children) {
    weight *= probe(child, random, foresight);
    if (weight == 0) break;
  }
  return weight;
}

double Forest::estimate(const Branch& tree, std::uint64_t steps) {
  constexpr double enough_hits = 20;
  Random random(tree.axis);
  double mean = 0;
  for (const Foresight foresight : {Foresight::off, Foresight::on}) {
    const Budget budget(model_, steps);
    double sum = 0, probes = 0, hits = 0;
    do {
      const double weight = probe(tree, random, foresight);
      sum += weight;
      hits += weight > 0;
      ++probes;
    } while (!budget.spent());
    if (hits > 0) mean = sum / probes;
    if (hits >= enough_hits) break;
  }
  return std::max(std::round(mean), 1.0);
}

/// Gives up early on a tree that is plainly too large, since the first trial waits for this.
std::optional<Forest::Tally> Forest::try_count(const Branch& tree, std::uint64_t steps) {
  constexpr double hopeless = 1e11;
  for (const std::uint64_t attempt : {steps / 6, steps}) {
    if (attempt == steps && estimate(tree, steps / 100) > hopeless) break;
    const Budget budget(model_, attempt);
    if (Tally tally = count(tree, budget); !budget.spent()) return tally;
  }
  return std::nullopt;
}

Domain::Size Forest::size(std::uint64_t steps) {
  std::exception_ptr error;
  if (model_.apply(constants_, error)) return {};
  Domain::Size size{1, true};
  const auto linked = static_cast<std::uint64_t>(std::count_if(
      trees_.begin(), trees_.end(), [](const Branch& tree) { return !tree.children.empty(); }));
  for (const Branch& tree : trees_) {
    const std::uint64_t share = tree.children.empty() ? steps : steps / linked;
    const std::optional<Tally> tally = try_count(tree, share);
    if (tally && !error) error = tally->error;
    if (!tally) size.exact = false;
    size.count *= tally ? tally->count : estimate(tree, share / 6);
  }
  if (error && size.count > 0) std::rethrow_exception(error);
  if (size.count > 0x1p53) size.exact = false;  // a double no longer holds every integer
  return size;
}

/// One point of the whole product, so those that are accepted are exactly uniform.
bool Forest::guess(const Branch& branch, Random& random) {
  const auto offset = static_cast<std::uint32_t>(random.below(model_.range(branch.axis).count));
  return accepts(branch, offset, Foresight::off) &&
         std::all_of(branch.children.begin(), branch.children.end(),
                     [&](const Branch& child) { return guess(child, random); });
}

/// A probe favours points that have few alternatives. Choosing among several by their weights
/// undoes most of that.
bool Forest::resample(const Branch& tree, Random& random, const Budget& budget) {
  constexpr int candidates = 32;
  std::optional<Point> chosen;
  double total = 0;
  for (int found = 0; found < candidates && !budget.spent();) {
    const double weight = probe(tree, random, Foresight::on);
    if (weight == 0) continue;
    ++found;
    total += weight;
    if (!chosen || random.unit() * total < weight) chosen = model_.point();
  }
  if (chosen) model_.bind(*chosen);
  return chosen.has_value();
}

bool Forest::backtrack(const Branch& branch, Random& random, const Budget& budget) {
  const std::uint32_t size = model_.range(branch.axis).count;
  const auto start = static_cast<std::uint32_t>(random.below(size));
  for (std::uint32_t i = 0; i < size && !budget.spent(); ++i) {
    if (accepts(branch, (start + i) % size, Foresight::on) &&
        std::all_of(branch.children.begin(), branch.children.end(),
                    [&](const Branch& child) { return backtrack(child, random, budget); })) {
      return true;
    }
  }
  return false;
}

/// Each way is less even than the one before, and copes with a sparser tree.
bool Forest::draw(const Branch& tree, Random& random, std::uint64_t steps) {
  const Budget whole(model_, steps);
  for (const Budget guessing(model_, steps / 500); !guessing.spent();) {
    if (guess(tree, random)) return true;
  }
  if (resample(tree, random, Budget(model_, steps / 100))) return true;
  // One early choice can lead into a large barren subtree, so start again, each time for longer.
  for (std::uint64_t attempt = steps / 1000 + 1; !whole.spent(); attempt += attempt / 2 + 1) {
    const Budget budget(model_, attempt);
    if (backtrack(tree, random, budget)) return true;
    if (!budget.spent()) break;
  }
  return false;
}

bool Forest::sample(Random& random, std::uint64_t steps) {
  std::exception_ptr ignored;
  return !model_.apply(constants_, ignored) &&
         std::all_of(trees_.begin(), trees_.end(),
                     [&](const Branch& tree) { return draw(tree, random, steps); });
}

}  // namespace varitune::solving
