// A finished run in words and as JSON, for the command and for Python.
#pragma once

#include <varitune/tuner.hpp>

#include "core/store/winners.hpp"

namespace varitune {

/// A table for each device.
std::string summary_text(const Space& space, const std::vector<ProblemResult>& results);

/// A few lines, each with `indent` before it.
std::string rule_text(const RuleSummary& rule, std::string_view indent);
void to_json(Json& json, const RuleSummary& rule);

/// How to use the last winner in a program.
std::string usage_text(const std::vector<ProblemResult>& results);

/// Why problems have no winner: each different message once.
std::string failures_text(const std::vector<ProblemResult>& results);

/// The document of `--json`, piece by piece.
void write_results(const Space& space, const std::vector<ProblemResult>& results,
                   const std::function<void(std::string_view)>& write);

}  // namespace varitune
