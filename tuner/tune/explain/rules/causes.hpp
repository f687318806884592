#pragma once

// The causes, and how each is found and told.

#include <map>
#include <optional>

#include "core/space/automatic.hpp"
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

/// Scales weights to a sum of 1, after dropping negative ones. Where none is left, all goes to
/// `otherwise`.
Shares normalised(Shares weights, Cause otherwise = Cause::unknown);
void add(Shares& to, const Shares& shares, double weight);
/// `share` of the first, and the rest of the second.
Shares mix(double share, const Shares& first, const Shares& second);
/// The microseconds of L1 and shared memory, by what they went to.
Shares split_l1(const Work& work);
/// Whether it waits for a unit that all multiprocessors share, so that more of them are no help.
bool is_held_outside_multiprocessors(const Work& work);

/// From the counters. The slower side must have taken longer.
Shares estimate_shares(const Comparison& step);
/// The same for all the time of one variant.
Shares estimate_shares_alone(const Work& work);

/// What the code and the launch prove without counters, the surest first. `ratio` is of the times.
std::vector<Cause> find_proven_causes(const Comparison& whole, double ratio);

/// Whether the faster variant lacks the slower one's work, and has none in its place.
bool has_dropped_work(const Comparison& whole, bool validated);

/// Advice that rewrites can follow.
struct Remedy {
  std::string advice;
  std::vector<Rewrites> rewrites;
};

/// A cause with its evidence and its lines, but no time. Its advice leaves out the remedy's.
struct Finding {
  Cause cause;
  Explanation::Cause told;
  Remedy remedy;
};

/// Tells a cause only where the evidence bears it out. Otherwise it tells the more general cause
/// that the evidence does, which in the end is `unknown`.
Finding describe_cause(Cause cause, const Comparison& step);

/// Counts of a line, each with its factor.
using LineWeights = std::vector<std::pair<const char*, double>>;
/// Ranks lines by what they have beyond the faster variant's same lines. Where instructions were
/// not counted, the lines that have `code` of some kind stand in.
std::vector<Explanation::Line> find_lines(const Comparison& step, const LineWeights& counts,
                                          const char* code);

/// Sets the explanation's `limit` and `floor_us` from its faster variant, or its only one.
void find_limit(Explanation& explanation, const DeviceInfo& device);

}  // namespace varitune::explaining
