// The strategies that learn from results. `make_strategy` is the way to them.
#pragma once

#include "search/strategy.hpp"

namespace varitune::search {

std::unique_ptr<Strategy> make_bayes(const Domain& domain, const SearchOptions& options);
std::unique_ptr<Strategy> make_annealing(const Domain& domain, const SearchOptions& options);
std::unique_ptr<Strategy> make_genetic(const Domain& domain, const SearchOptions& options);

}  // namespace varitune::search
