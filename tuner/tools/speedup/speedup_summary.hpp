// What `tune speedup` found, as a table, a page and JSON.
#pragma once

#include "core/support/json.hpp"
#include "tools/speedup/speedup.hpp"

namespace varitune::speedup {

std::string outcome_text(const ProgramOutcome& outcome);
std::string outcome_page(const ProgramOutcome& outcome);
Json outcome_json(const ProgramOutcome& outcome);

}  // namespace varitune::speedup
