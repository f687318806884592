#pragma once

#include "core/store/size_tree.hpp"

namespace varitune {

/// A size's powers of two tell how its rows are aligned. No load is wider than this many elements.
inline constexpr std::uint32_t widest_alignment = 16;

struct SizeExample {
  std::vector<double> sizes;
  std::vector<double> shares;  // by variant
  std::vector<bool> valid;
};

/// A small tree whose first choices reach as great a share of the best speed as it can find.
SizeTree fit_size_tree(const std::vector<SizeExample>& examples);

}  // namespace varitune
