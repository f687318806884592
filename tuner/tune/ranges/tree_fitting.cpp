#include "tune/ranges/tree_fitting.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace varitune {
namespace {

constexpr std::size_t most_leaves = 256;
/// Where no one split changes the choice, one that sets unlike sizes apart lets the next do so.
constexpr double weight_of_variance = 0.2;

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
      for (std::size_t i = 0; i < variants_; ++i)
        worth_.push_back(example.valid[i] ? example.shares[i] : 0.95 * best);
    }
  }

  SizeTree fit() {
    std::vector<std::size_t> all(examples_.size());
    std::iota(all.begin(), all.end(), 0);
    add_part(std::move(all));
    for (std::size_t leaves = 1; leaves < most_leaves; ++leaves) {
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
    double gain = 0;  // of its best split, until that is made
    std::uint32_t factors = 0;
    double limit = 0;
    std::size_t below = 0;  // 0 for a leaf; the part above follows it
  };

  double product(std::uint32_t factors, std::size_t example) const {
    return SizeTree::product(factors, examples_[example].sizes);
  }

  void add_part(std::vector<std::size_t> examples) {
    Part& part = parts_.emplace_back(Part{std::move(examples)});
    std::vector<double> total(variants_);
    for (const std::size_t example : part.examples) {
      for (std::size_t i = 0; i < variants_; ++i) total[i] += worth_[example * variants_ + i];
    }
    for (const std::uint32_t factors : products_) try_splits(part, factors, total);
  }

  void try_splits(Part& part, std::uint32_t factors, const std::vector<double>& total) const {
    std::vector<std::pair<double, std::size_t>> sorted;
    sorted.reserve(part.examples.size());
    for (const std::size_t example : part.examples)
      sorted.emplace_back(product(factors, example), example);
    std::ranges::sort(sorted);
    const double whole = std::ranges::max(total);
    std::vector<double> below(variants_);
    for (std::size_t count = 1; count < sorted.size(); ++count) {
      double best_below = 0, best_above = 0, between = 0;
      const auto above = static_cast<double>(sorted.size() - count);
      for (std::size_t i = 0; i < variants_; ++i) {
        below[i] += worth_[sorted[count - 1].second * variants_ + i];
        const double apart = below[i] / count - (total[i] - below[i]) / above;
        between += apart * apart * count * above / sorted.size() / variants_;
        best_below = std::max(best_below, below[i]);
        best_above = std::max(best_above, total[i] - below[i]);
      }
      const double gain = best_below + best_above - whole + weight_of_variance * between,
                   low = sorted[count - 1].first, high = sorted[count].first;
      if (low == high || gain <= part.gain) continue;
      std::tie(part.gain, part.factors, part.limit) =
          std::tuple(gain, factors, std::floor((low + high) / 2));
    }
  }

  void split(std::size_t index) {
    Part& part = parts_[index];
    std::vector<std::size_t> below, above;
    for (const std::size_t example : part.examples) {
      (product(part.factors, example) <= part.limit ? below : above).push_back(example);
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
    tree.nodes.push_back({part.factors, part.limit});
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
