#pragma once

#include "tools/formats/export/cxx_text.hpp"
#include "tools/formats/export/export.hpp"

namespace varitune {

/// The function `choose` of an exported header, with its tables. It adds the runners-up to what
/// `parameters` covers, and the ranges to `problem`.
std::string choice_function(const ExportedWinners& exported, cxx::Record& problem,
                            cxx::Record& parameters);

}  // namespace varitune
