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

/// Shares seconds among searches, by the time that their launches take in the program.
class Budget {
 public:
  Budget(double seconds, std::uint64_t nanoseconds)
      : seconds_(seconds), nanoseconds_(nanoseconds) {}

  /// The seconds for the next search. 0 where none are left.
  double take(std::uint64_t nanoseconds);
  /// That search took so long, with its final round.
  void settle(double seconds);
  /// The seconds after which the work that starts now has to stop, whatever it has reached.
  double most_left() const;

 private:
  double seconds_, taken_ = 0, overrun_ = 0;
  std::uint64_t nanoseconds_;  // of the searches to come
};

/// What `tune run` would add to a program that waits for its launches more than for its kernels.
double cost_of_watching_us(const injection::Trace& trace);

double total_us(const injection::Trace& trace);

}  // namespace varitune::speedup
