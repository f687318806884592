#pragma once

#include "core/store/size_tree.hpp"

namespace varitune {

struct SizeExample {
  std::vector<double> sizes;
  std::vector<double> shares;  // by variant
  std::vector<bool> valid;
};

/// A small tree whose first choices reach as great a share of the best speed as it can find.
SizeTree fit_size_tree(const std::vector<SizeExample>& examples);

}  // namespace varitune
