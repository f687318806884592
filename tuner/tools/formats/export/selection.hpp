// Finding the stored results that an export is about.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/formats/export/export.hpp"

namespace varitune {

/// What is left out matches anything.
struct Selection {
  std::vector<Path> caches;
  std::optional<std::string> space;        // its name
  std::optional<std::string> device;       // a stored name, or a part of one
  Problem problem;                         // some or all of its values
  std::optional<Space> current;            // the space, where its file was named
  std::optional<std::string> fingerprint;  // of its sources, where those are at hand too
};

// Both throw InputError where nothing matches or too much does, and list what there is to choose.

/// The results of one space that may be served, each led by the fastest configuration that the
/// space still allows.
ExportedWinners select_winners(const Selection& selection, const Warn& warn);

/// The trials behind one stored result.
TuningRun select_run(const Selection& selection, const Warn& warn);

}  // namespace varitune
