#pragma once

#include <vector>

#include "core/space/space.hpp"

namespace varitune::test {

/// A few valid configurations, drawn by `seed`, that between them have every pair of FORM and
/// STAGING and every value of every parameter where it takes effect. A value that no valid
/// configuration has fails the test.
std::vector<Configuration> covering_sample(const Space& space, std::uint64_t seed);

/// A constraint that holds for these configurations alone.
std::string one_of(const std::vector<Configuration>& configurations);

}  // namespace varitune::test
