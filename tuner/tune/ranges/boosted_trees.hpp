#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace varitune {

/// Regression by gradient-boosted trees on binned features. The same data gives the same model.
class BoostedTrees {
 public:
  /// `rows` has `width` features for each target.
  BoostedTrees(std::span<const float> rows, std::size_t width, std::span<const float> targets);

  float predict(std::span<const float> row) const;

  struct Node {
    std::uint32_t feature = 0;
    float limit = 0;          // a row at or below it goes to `below`, and else to the next
    std::uint32_t below = 0;  // 0 for a leaf
    float value = 0;
  };

 private:
  float mean_ = 0;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> roots_;
};

}  // namespace varitune
