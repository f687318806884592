#pragma once

// The causes, and how each is found and told.

#include <map>
#include <optional>

#include "tune/explain/rules/work.hpp"

namespace varitune::explaining {

enum class Cause {
  bank_conflicts,
  uncoalesced,
  more_traffic,
  few_bytes_in_flight,
  too_few_blocks,
  low_occupancy,
  local_memory,
  atomic_contention,
  divergence,
  barriers,
  texture_rate,
  slow_arithmetic,
  more_instructions,
  more_launches,
  work_removed,
  no_difference,
  unknown
};

/// Shares of a gap, which sum to 1.
using Shares = std::map<Cause, double>;

/// From the counters. The slower side must have taken longer.
Shares estimate_shares(const Comparison& step);

/// What the code and the launch prove without counters, the surest first. `ratio` is of the times.
std::vector<Cause> find_proven_causes(const Comparison& whole, double ratio);

/// Whether the faster variant lacks the slower one's work, and has none in its place.
bool has_dropped_work(const Comparison& whole, bool validated);

/// With its evidence and its lines, but no time.
Explanation::Cause describe_cause(Cause cause, const Comparison& step);

/// Sets the explanation's `limit` and `floor_us` from its faster variant.
void find_limit(Explanation& explanation, const DeviceInfo& device);

}  // namespace varitune::explaining
