// What `tune` prints when it has finished.
#pragma once

#include <varitune/tuner.hpp>

#include "space/space.hpp"

namespace varitune::cli {

/// A table for each device.
std::string summary_text(const Space& space, const std::vector<ProblemResult>& results);

/// Why problems have no winner: each different message once.
std::string failures_text(const std::vector<ProblemResult>& results);

/// The document of `--json`.
void print_results(const Space& space, const std::vector<ProblemResult>& results);

}  // namespace varitune::cli
