#include "tune/ranges/boosted_trees.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>

#include "core/support/random.hpp"

namespace varitune {
namespace {

constexpr std::size_t bin_count = 128, tree_count = 200, leaves_in_tree = 31;
constexpr float learning_rate = 0.1F;
constexpr double share_of_features = 0.5;

/// Each feature as the number of its quantile.
struct BinnedRows {
  BinnedRows(std::span<const float> rows, std::size_t width) : count(rows.size() / width) {
    std::vector<float> values(count);
    for (std::size_t feature = 0; feature < width; ++feature) {
      for (std::size_t row = 0; row < count; ++row) values[row] = rows[row * width + feature];
      std::ranges::sort(values);
      const auto distinct =
          static_cast<std::size_t>(std::unique(values.begin(), values.end()) - values.begin());
      std::vector<float>& own = limits.emplace_back();
      const std::size_t used = std::min(distinct, bin_count);
      for (std::size_t bin = 1; bin < used; ++bin) {
        const std::size_t at = bin * distinct / used;
        own.push_back((values[at - 1] + values[at]) / 2);
      }
      std::vector<std::uint8_t>& column = bins.emplace_back(count);
      for (std::size_t row = 0; row < count; ++row) {
        column[row] = std::ranges::lower_bound(own, rows[row * width + feature]) - own.begin();
      }
    }
  }

  std::size_t count;
  std::vector<std::vector<float>> limits;
  std::vector<std::vector<std::uint8_t>> bins;
};

/// Grows one tree, always at the leaf where a split gains most.
class TreeGrower {
 public:
  TreeGrower(const BinnedRows& data, std::vector<float>& residuals,
             std::vector<std::uint32_t> features)
      : data_(data),
        residuals_(residuals),
        features_(std::move(features)),
        rows_(data.count),
        fewest_rows_(std::clamp<std::size_t>(data.count / 100, 1, 4)) {
    std::iota(rows_.begin(), rows_.end(), 0);
  }

  void grow(std::vector<BoostedTrees::Node>& nodes) {
    std::vector<Leaf> leaves{{static_cast<std::uint32_t>(nodes.size()), rows_, count(rows_)}};
    nodes.emplace_back();
    find_split(leaves[0]);
    while (leaves.size() < leaves_in_tree) {
      Leaf& best = *std::ranges::max_element(leaves, {}, &Leaf::gain);
      if (best.gain <= 1e-9) break;
      Leaf other = split(best, nodes);
      leaves.push_back(std::move(other));
    }
    for (const Leaf& leaf : leaves) {
      double sum = 0;
      for (const std::uint32_t row : leaf.rows) sum += residuals_[row];
      const float value = nodes[leaf.node].value = learning_rate * sum / leaf.rows.size();
      for (const std::uint32_t row : leaf.rows) residuals_[row] -= value;
    }
  }

 private:
  struct Bin {
    float sum = 0, count = 0;
  };
  using Histograms = std::vector<std::array<Bin, bin_count>>;  // by place in `features_`
  struct Leaf {
    std::uint32_t node;
    std::span<std::uint32_t> rows;
    Histograms histograms;
    double gain = 0;
    std::uint32_t feature = 0, last_bin = 0;
  };

  Histograms count(std::span<const std::uint32_t> rows) const {
    Histograms histograms(features_.size());
    for (std::size_t i = 0; i < features_.size(); ++i) {
      const std::uint8_t* bins = data_.bins[features_[i]].data();
      for (const std::uint32_t row : rows) {
        Bin& bin = histograms[i][bins[row]];
        bin = {bin.sum + residuals_[row], bin.count + 1};
      }
    }
    return histograms;
  }

  void find_split(Leaf& leaf) const {
    double total = 0;
    for (const std::uint32_t row : leaf.rows) total += residuals_[row];
    const auto all = static_cast<double>(leaf.rows.size());
    leaf.gain = 0;
    for (std::size_t i = 0; i < features_.size(); ++i) {
      double sum = 0, below = 0;
      for (std::uint32_t bin = 0; bin < data_.limits[features_[i]].size(); ++bin) {
        const Bin& own = leaf.histograms[i][bin];
        if (own.count == 0) continue;
        sum += own.sum;
        below += own.count;
        if (std::min(below, all - below) < fewest_rows_) continue;
        const double gain =
            sum * sum / below + (total - sum) * (total - sum) / (all - below) - total * total / all;
        if (gain > leaf.gain)
          std::tie(leaf.gain, leaf.feature, leaf.last_bin) = std::tuple(gain, features_[i], bin);
      }
    }
  }

  /// Leaves the larger part in `leaf`, whose histograms are then the whole less the smaller part's.
  Leaf split(Leaf& leaf, std::vector<BoostedTrees::Node>& nodes) const {
    const auto first = static_cast<std::uint32_t>(nodes.size());
    nodes[leaf.node] = {leaf.feature, data_.limits[leaf.feature][leaf.last_bin], first};
    nodes.resize(first + 2);
    const std::vector<std::uint8_t>& bins = data_.bins[leaf.feature];
    const std::span<std::uint32_t> above = std::ranges::stable_partition(
        leaf.rows, [&](std::uint32_t row) { return bins[row] <= leaf.last_bin; });
    Leaf smaller{first, leaf.rows.first(leaf.rows.size() - above.size())};
    std::tie(leaf.node, leaf.rows) = std::pair(first + 1, above);
    if (smaller.rows.size() > leaf.rows.size()) {
      std::swap(smaller.node, leaf.node);
      std::swap(smaller.rows, leaf.rows);
    }
    smaller.histograms = count(smaller.rows);
    for (std::size_t i = 0; i < features_.size(); ++i) {
      for (std::size_t bin = 0; bin < bin_count; ++bin) {
        leaf.histograms[i][bin].sum -= smaller.histograms[i][bin].sum;
        leaf.histograms[i][bin].count -= smaller.histograms[i][bin].count;
      }
    }
    find_split(leaf);
    find_split(smaller);
    return smaller;
  }

  const BinnedRows& data_;
  std::vector<float>& residuals_;
  std::vector<std::uint32_t> features_, rows_;
  double fewest_rows_;
};

}  // namespace

BoostedTrees::BoostedTrees(std::span<const float> rows, std::size_t width,
                           std::span<const float> targets)
    : mean_(std::accumulate(targets.begin(), targets.end(), 0.0) / targets.size()) {
  const BinnedRows data(rows, width);
  std::vector<float> residuals(targets.begin(), targets.end());
  for (float& residual : residuals) residual -= mean_;
  Random random(0);
  for (std::size_t tree = 0; tree < tree_count; ++tree) {
    std::vector<std::uint32_t> features;
    for (std::uint32_t feature = 0; feature < width; ++feature) {
      if (!data.limits[feature].empty() && random.unit() < share_of_features)
        features.push_back(feature);
    }
    roots_.push_back(nodes_.size());
    TreeGrower(data, residuals, std::move(features)).grow(nodes_);
  }
}

float BoostedTrees::predict(std::span<const float> row) const {
  float sum = mean_;
  for (const std::uint32_t root : roots_) {
    const Node* node = &nodes_[root];
    while (node->below != 0) node = &nodes_[node->below + (row[node->feature] > node->limit)];
    sum += node->value;
  }
  return sum;
}

}  // namespace varitune
