#include "tune/ranges/learning.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <future>

#include <varitune/error.hpp>

#include "core/support/random.hpp"
#include "tune/ranges/size_model.hpp"
#include "tune/ranges/tree_fitting.hpp"

namespace varitune {
namespace {

using Indices = std::vector<std::size_t>;

struct Fit {
  Indices variants;  // configurations of the samples
  SizeTree tree;
};

class Learner {
 public:
  Learner(const Space& space, const DeviceInfo& device, const ProblemRange& range,
          const RangeSamples& samples, std::size_t most_variants)
      : range_(range),
        samples_(samples),
        most_variants_(most_variants),
        features_(space, device, range, samples.configurations()) {}

  Fit fit(const Indices& sizes) const {
    const std::uint64_t example_count = std::clamp<std::uint64_t>(64 * sizes.size(), 8192, 32768);
    const SizeModel model(features_, samples_, sizes);
    Fit made{pick_variants(model, sizes)};
    std::vector<SizeExample> examples{example_at(range_.middle, model, made.variants)};
    for (std::uint64_t number = 0; number < example_count; ++number) {
      try {
        examples.push_back(example_at(
            range_.with(spread_sizes(range_, number, 1, widest_alignment)), model, made.variants));
      } catch (const InputError&) {  // a value that follows from the sizes has none here
      }
    }
    made.tree = fit_size_tree(examples);
    return made;
  }

  /// The sum of the shares that a fit's choices were measured at.
  double score(const Fit& fit, const Indices& sizes) const {
    double sum = 0;
    for (const std::size_t size : sizes) {
      const std::map<std::size_t, double> shares = samples_.shares(size);
      for (const std::uint8_t choice :
           fit.tree.order_at(sizes_of(samples_.sizes()[size].problem))) {
        const auto measured = shares.find(fit.variants[choice]);
        if (measured == shares.end() || measured->second == 0) continue;
        sum += measured->second;
        break;
      }
    }
    return sum;
  }

 private:
  std::vector<double> sizes_of(const Problem& problem) const {
    std::vector<double> sizes;
    sizes.reserve(range_.extents.size());
    for (const Extent& extent : range_.extents)
      sizes.push_back(problem.at(extent.name).as_double());
    return sizes;
  }

  /// Goes by measured shares, and by the model's where a contender was not tried at a size.
  Indices pick_variants(const SizeModel& model, const Indices& sizes) const {
    constexpr double least_gain = 2e-4;
    std::vector<std::map<std::size_t, double>> shares;
    for (const std::size_t size : sizes) shares.push_back(samples_.shares(size));
    const Indices contenders = pick_covering(shares, 4 * most_variants_, 0);
    for (std::size_t row = 0; row < sizes.size(); ++row) {
      const Problem& problem = samples_.sizes()[sizes[row]].problem;
      for (const std::size_t each : contenders) {
        if (shares[row].contains(each) || !features_.is_valid(problem, each)) continue;
        shares[row][each] = std::min(model.share(problem, each), 1.0);
      }
    }
    return pick_covering(shares, most_variants_, least_gain);
  }

  SizeExample example_at(const Problem& problem, const SizeModel& model,
                         const Indices& variants) const {
    SizeExample example{sizes_of(problem)};
    for (const std::size_t variant : variants) {
      example.shares.push_back(model.share(problem, variant));
      example.valid.push_back(features_.is_valid(problem, variant));
    }
    return example;
  }

  const ProblemRange& range_;
  const RangeSamples& samples_;
  const std::size_t most_variants_;
  const SizeFeatures features_;
};

/// Those whose best is known, unless they are too few for a mean.
Indices sizes_to_score(const RangeSamples& samples, const Indices& sizes) {
  constexpr std::size_t enough = 20;
  Indices whole = sizes;
  std::erase_if(whole, [&](std::size_t size) { return samples.sizes()[size].is_partial; });
  return whole.size() < enough ? sizes : whole;
}

/// Fits all over again without each fifth of the scored sizes, and scores that fit on them.
std::vector<std::future<double>> score_unseen(const Learner& learner, const Indices& sizes,
                                              Indices scored) {
  const std::size_t folds = scored.size() < 2 ? 0 : std::min<std::size_t>(5, scored.size());
  Random(0).shuffle(scored);
  std::vector<std::future<double>> scores;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    Indices seen = sizes, unseen;
    for (std::size_t i = fold; i < scored.size(); i += folds) unseen.push_back(scored[i]);
    std::erase_if(seen, [&](std::size_t size) { return std::ranges::count(unseen, size) > 0; });
    scores.push_back(std::async(std::launch::async, [&learner, seen, unseen] {
      return learner.score(learner.fit(seen), unseen);
    }));
  }
  return scores;
}

}  // namespace

std::optional<Rule> learn_rule(const Space& space, const DeviceInfo& device,
                               const ProblemRange& range, const RangeSamples& samples,
                               std::size_t most_variants) {
  const Indices sizes = samples.timed_sizes();
  if (sizes.empty()) return std::nullopt;
  const Learner learner(space, device, range, samples, most_variants);
  const Indices scored = sizes_to_score(samples, sizes);
  std::vector<std::future<double>> scores = score_unseen(learner, sizes, scored);
  Fit fit = learner.fit(sizes);

  Rule rule{.result = {.problem = range.middle, .incorrect = samples.barred()},
            .extents = range.extents,
            .tree = std::move(fit.tree),
            .sizes = sizes.size()};
  for (const auto& [name, expression] : range.computed) rule.computed.push_back(name);
  for (const std::size_t variant : fit.variants)
    rule.result.ranking.push_back({samples.configurations()[variant]});
  for (const RangeSamples::Size& size : samples.sizes()) rule.result.trials += size.times_us.size();
  for (std::future<double>& score : scores) rule.expected_share += score.get() / scored.size();
  return rule;
}

// Roberts's sequence: each axis advances by a power of the root of x^(d + 1) = x + 1.
std::vector<std::int64_t> spread_sizes(const ProblemRange& range, std::uint64_t number,
                                       std::uint64_t seed, std::uint64_t roundest) {
  double root = 2;
  for (int i = 0; i < 30; ++i) root = std::pow(1 + root, 1.0 / (range.extents.size() + 1));
  Random random(seed);
  std::vector<std::int64_t> sizes;
  double stride = 1;
  for (const Extent& extent : range.extents) {
    stride /= root;
    const std::int64_t size = extent.at(std::fmod(random.unit() + stride * number, 1.0));
    const auto unit = static_cast<std::int64_t>(
        std::min(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(size / 2, 1)), roundest));
    sizes.push_back(number % 3 == 0 ? extent.nearest(size - size % unit) : size);
  }
  return sizes;
}

}  // namespace varitune
