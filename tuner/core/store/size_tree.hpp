// A decision tree that puts a few variants in order for any size in a range.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/support/json.hpp"

namespace varitune {

struct SizeTree {
  /// A leaf has an order. Any other node tests a product of sizes. The next node follows if its
  /// divisor divides that, or, where it has none, if that is within its limit.
  struct Node {
    std::uint32_t factors = 0;  // a bit for each ranged value in the product
    double limit = 0;
    std::uint32_t above = 0;
    std::vector<std::uint8_t> order;  // all the variants, the fastest first
    std::uint32_t divisor = 0;

    bool holds(std::span<const double> sizes) const;
  };

  std::vector<Node> nodes;

  static double product(std::uint32_t factors, std::span<const double> sizes);
  const std::vector<std::uint8_t>& order_at(std::span<const double> sizes) const;
  /// Throws InputError unless every walk ends in an order of so many variants.
  void check(std::size_t sizes, std::size_t variants) const;
};

/// A list of nodes, each `[factors, limit, above]`, `[factors, 0, above, divisor]` or `[[order]]`.
void to_json(Json& json, const SizeTree& tree);
void from_json(const Json& json, SizeTree& tree);

}  // namespace varitune
