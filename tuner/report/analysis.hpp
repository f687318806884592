// The steps from a cache to its Facts.
#pragma once

#include "report/facts.hpp"
#include "store/cache.hpp"

namespace varitune::report {

/// Null where the entry holds nothing.
std::unique_ptr<Study> make_study(const CacheEntry& entry, const Warn& warn);

/// The columns that hold strings, with any that offers shared memory first.
std::vector<Index> string_columns(const TrialTable& table);
std::vector<Verdict> find_verdicts(const Study& study, const ProblemFacts& facts);

std::vector<Influence> find_influences(const TrialTable& table, const Rows& rows);
HeatMap make_heat_map(const TrialTable& table, const Rows& rows, Index x, Index y);
Histogram make_histogram(const Rows& rows);
std::vector<Point> find_progress(const Rows& rows);
std::vector<Sweep> find_sweeps(const Study& study);

std::string tune_command(const Study& study, const Problem& problem);
std::vector<Failure> group_failures(const TrialTable& table, const ProblemFacts& facts);

std::vector<Crossing> cross_devices(const std::vector<DeviceFacts>& devices);
/// What became of each winner in `old`.
std::vector<Change> find_changes(const Winners& old, const Facts& now);

}  // namespace varitune::report
