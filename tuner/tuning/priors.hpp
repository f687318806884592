#pragma once

#include "search/strategy.hpp"
#include "store/journal.hpp"
#include "variant/instance.hpp"

namespace varitune {

/// What is known of a space from elsewhere, the most similar first: this problem with older
/// sources, this problem on other GPUs, and the neighbouring problems.
/// `journal` is this device's, and its trials of `context` are left out.
std::vector<Prior> gather_priors(const Instance& instance, const std::string& context,
                                 const std::vector<Trial>& journal,
                                 const std::vector<Path>& caches);

}  // namespace varitune
