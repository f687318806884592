// Which of a trace's launches are worth tuning.
#pragma once

#include <optional>
#include "tools/injection/trace.hpp"

namespace varitune::speedup {

/// Launches of one kernel that one search serves. They have one block, and point into the trace.
struct LaunchGroup {
  std::vector<const injection::TracedCall*> calls;
  const injection::TracedCall* sample = nullptr;  // the one to record
  std::uint64_t nanoseconds = 0;
  ptx::Extent least, most;  // of their grids

  bool grid_varies() const { return least != most; }
  /// Whether they differ in these bytes of the kernel's own arguments.
  bool varies(const ptx::Field& field) const;
};

/// At most three, the most costly first. A shape with a good share of the time has one of its own.
std::vector<LaunchGroup> choose_launches(const injection::TracedKernel& kernel);

/// Why the kernel at this place in a trace is not worth a search, if so.
std::optional<std::string> why_not_worth_tuning(const injection::Trace& trace, std::size_t place);

/// The seconds for a search, of those that are `left` for it and all later ones.
double seconds_for(std::uint64_t nanoseconds, std::uint64_t of_later_ones, double left);

/// What `tune run` would add to a program that waits for its launches more than for its kernels.
double cost_of_watching_us(const injection::Trace& trace);

double total_us(const injection::Trace& trace);

}  // namespace varitune::speedup
