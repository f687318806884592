#pragma once

#include "tuning/ledger.hpp"

namespace varitune {

/// The configurations that screening cannot rule out, fastest first: those near the best, and
/// enough others for a lookup to have runners-up.
std::vector<Configuration> select_finalists(const std::vector<Ledger::Entry>& entries);

}  // namespace varitune
