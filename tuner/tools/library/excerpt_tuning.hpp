#pragma once

#include "tools/library/excerpt.hpp"
#include "tools/library/host_data.hpp"

namespace varitune {

/// As `tune_with` for one problem on one card, but with inputs that stay where they lie. It gives
/// the problem's result and then the excerpt's, or nothing if the whole has to be searched.
std::vector<ProblemResult> tune_on_excerpt(const std::shared_ptr<const Bundle>& bundle,
                                           const HostData& data, const LentArrays& lent,
                                           const TuneOptions& given);

}  // namespace varitune
