#pragma once

#include <varitune/tuner.hpp>

#include "core/variant/bundle.hpp"
#include "tools/formats/recorded/recorded.hpp"

namespace varitune {

struct ImportRequest {
  std::shared_ptr<const Bundle> bundle;
  std::string file;  // for messages
  DeviceInfo device;
  Path cache;
  Problem problem;  // values for which the data has no column
  std::size_t variants = 12;
  Warn warn;
  bool trust = false;  // whether lookups may serve them unchecked
};

struct Imported {
  std::size_t trials = 0, problems = 0;
  std::size_t winners = 0;  // of the problems that are in no range
  std::vector<RuleSummary> rules;
};

/// Stores recorded results as unvalidated trials, and learns from them and from earlier imports. It
/// replaces nothing that was validated. Throws InputError.
Imported import_results(const ImportRequest& request, const std::vector<RecordedProblem>& recorded);

}  // namespace varitune
