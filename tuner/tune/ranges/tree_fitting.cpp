#include "tune/ranges/tree_fitting.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace varitune {
namespace {

constexpr std::size_t examples_per_leaf = 32;
/// A rare large loss does more harm than many small ones, so its square counts too.
constexpr double weight_of_square = 20, greatest_loss = 0.5;
/// Where no one split changes the choice, one that sets unlike sizes apart lets the next do so.
constexpr double weight_of_variance = 0.2;

/// From `low` up to just under `high`. Speed changes where a tile or a wave is full, which is at
/// round sizes.
double roundest_between(double low, double high) {
  for (double unit = std::exp2(std::ilogb(std::max(high, 1.0))); unit >= 1; unit /= 2) {
    if (const double round = std::ceil(low / unit) * unit; round < high) return round;
  }
  return low;
}

class TreeFitter {
 public:
  explicit TreeFitter(const std::vector<SizeExample>& examples)
      : examples_(examples), variants_(examples.front().shares.size()) {
    const std::uint32_t all = (1U << examples.front().sizes.size()) - 1;
    for (std::uint32_t factors = 1; factors <= all; ++factors) {
      if (all < 16 || std::has_single_bit(factors) || factors == all) products_.push_back(factors);
    }
    for (const SizeExample& example : examples) {
      // Where a variant is not valid a lookup takes the next, which loses a little.
      double best = 0;
      for (std::size_t i = 0; i < variants_; ++i)
        best = std::max(best, example.valid[i] ? example.shares[i] : 0);
      for (std::size_t i = 0; i < variants_; ++i) {
        const double share = example.valid[i] ? example.shares[i] : 0.95 * best;
        const double loss = std::min(best - share, greatest_loss);
        worth_.push_back(share - weight_of_square * loss * loss);
      }
    }
  }

  SizeTree fit() {
    std::vector<std::size_t> all(examples_.size());
    std::iota(all.begin(), all.end(), 0);
    add_part(std::move(all));
    for (std::size_t leaves = 1; leaves * examples_per_leaf < examples_.size(); ++leaves) {
      const std::size_t best = std::ranges::max_element(parts_, {}, &Part::gain) - parts_.begin();
      if (parts_[best].gain < 1e-6 * examples_.size()) break;
      split(best);
    }
    SizeTree tree;
    write(0, tree);
    return tree;
  }

 private:
  struct Part {
    std::vector<std::size_t> examples;
    double gain = 0;   // of its best split, until that is made
    double worth = 0;  // of its best variant
    SizeTree::Node test;
    std::size_t below = 0;  // 0 for a leaf; the part above follows it
  };

  void add_part(std::vector<std::size_t> examples) {
    Part& part = parts_.emplace_back(Part{std::move(examples)});
    std::vector<double> total(variants_);
    for (const std::size_t example : part.examples) add_worth(total, example);
    part.worth = std::ranges::max(total);
    for (const std::uint32_t factors : products_) {
      try_limits(part, factors, total);
      if (std::has_single_bit(factors)) try_divisors(part, factors, total);
    }
  }

  /// `below` has the sums of so many of the part's examples, and `total` those of all.
  double gain_of(const Part& part, std::size_t count, const std::vector<double>& below,
                 const std::vector<double>& total) const {
    const auto all = static_cast<double>(part.examples.size()), above = all - count;
    double best_below = 0, best_above = 0, between = 0;
    for (std::size_t i = 0; i < variants_; ++i) {
      const double apart = below[i] / count - (total[i] - below[i]) / above;
      between += apart * apart;
      best_below = std::max(best_below, below[i]);
      best_above = std::max(best_above, total[i] - below[i]);
    }
    return best_below + best_above - part.worth +
           weight_of_variance * between * count * above / all / variants_;
  }

  void add_worth(std::vector<double>& sums, std::size_t example) const {
    for (std::size_t i = 0; i < variants_; ++i) sums[i] += worth_[example * variants_ + i];
  }

  void try_limits(Part& part, std::uint32_t factors, const std::vector<double>& total) const {
    std::vector<std::pair<double, std::size_t>> sorted;
    sorted.reserve(part.examples.size());
    for (const std::size_t example : part.examples)
      sorted.emplace_back(SizeTree::product(factors, examples_[example].sizes), example);
    std::ranges::sort(sorted);
    std::vector<double> below(variants_);
    for (std::size_t count = 1; count < sorted.size(); ++count) {
      add_worth(below, sorted[count - 1].second);
      const double low = sorted[count - 1].first, high = sorted[count].first;
      const double gain = low == high ? 0 : gain_of(part, count, below, total);
      if (gain <= part.gain) continue;
      part.gain = gain;
      part.test = {factors, roundest_between(low, high)};
    }
  }

  void try_divisors(Part& part, std::uint32_t factors, const std::vector<double>& total) const {
    for (std::uint32_t divisor = 2; divisor <= widest_alignment; divisor *= 2) {
      const SizeTree::Node test{.factors = factors, .divisor = divisor};
      std::vector<double> below(variants_);
      std::size_t count = 0;
      for (const std::size_t example : part.examples) {
        if (!test.holds(examples_[example].sizes)) continue;
        add_worth(below, example);
        ++count;
      }
      if (count == 0 || count == part.examples.size()) continue;
      if (const double gain = gain_of(part, count, below, total); gain > part.gain)
        std::tie(part.gain, part.test) = std::tie(gain, test);
    }
  }

  void split(std::size_t index) {
    Part& part = parts_[index];
    std::vector<std::size_t> below, above;
    for (const std::size_t example : part.examples) {
      (part.test.holds(examples_[example].sizes) ? below : above).push_back(example);
    }
    part.gain = 0;
    part.below = parts_.size();
    add_part(std::move(below));
    add_part(std::move(above));
  }

  std::vector<std::uint8_t> order_in(const Part& part) const {
    std::vector<double> sums(variants_);
    for (const std::size_t example : part.examples) {
      for (std::size_t i = 0; i < variants_; ++i) sums[i] += examples_[example].shares[i];
    }
    std::vector<std::uint8_t> order(variants_);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater<>(), [&](std::uint8_t i) { return sums[i]; });
    return order;
  }

  void write(std::size_t index, SizeTree& tree) const {
    const Part& part = parts_[index];
    const std::size_t place = tree.nodes.size();
    if (part.below == 0) return tree.nodes.push_back({.order = order_in(part)});
    tree.nodes.push_back(part.test);
    write(part.below, tree);
    tree.nodes[place].above = tree.nodes.size();
    write(part.below + 1, tree);
  }

  const std::vector<SizeExample>& examples_;
  const std::size_t variants_;
  std::vector<std::uint32_t> products_;
  std::vector<double> worth_;  // by example and variant
  std::vector<Part> parts_;
};

}  // namespace

SizeTree fit_size_tree(const std::vector<SizeExample>& examples) {
  return TreeFitter(examples).fit();
}

}  // namespace varitune
