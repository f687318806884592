// Each workload computed by a plain C++ loop, on inputs that its own generator would never make.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/data/element_type.hpp"

namespace varitune::test {

/// One problem, with the raw content of its buffers by argument name. A problem value that shares
/// a scalar argument's name stands in for that argument's value.
struct Example {
  Problem problem;
  std::map<std::string, std::string> inputs, outputs;
};

std::vector<Example> patch_l1_examples();
std::vector<Example> window_5x5_examples();
std::vector<Example> region_centroid_examples();
std::vector<Example> raycast_examples();
std::vector<Example> swap_rg_examples();

}  // namespace varitune::test
