#pragma once

// What the GPU counts, through the user's own CUPTI, which is opened at run time. These run in a
// worker that times nothing afterwards.

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <varitune/error.hpp>
#include <varitune/outcome.hpp>

namespace varitune {

/// The message says why there are none, and how to get them.
class NoCounters : public Error {
 public:
  using Error::Error;
};

/// A variant that can be run again and again on the current context.
struct Replay {
  std::size_t launches = 0;
  /// Puts its inputs back, and waits.
  std::function<void()> prepare;
  /// Gets a function that runs one kernel to its end, and has to call it.
  using Around = std::function<void(const std::function<void()>& launch)>;
  /// Runs it, with each launch inside `around`.
  std::function<void(const Around& around)> run;

  void run_plainly() const {
    run([](const auto& launch) { launch(); });
  }
};

/// The hardware's counters for each launch. It takes about a dozen runs.
std::vector<Measurements> count_launches(const Replay& replay);

/// What each instruction of each launch did, by its offset. CUPTI patches the code for this, which
/// slows it many times over. No launch can be counted after it.
std::vector<std::map<std::uint64_t, Measurements>> count_instructions(const Replay& replay);

// These need no GPU.

/// Every launch runs some instructions, but a CUPTI may report none, and no error either.
inline bool was_counted(const Measurements& launch) {
  const auto found = launch.find("instructions");
  return found != launch.end() && found->second > 0;
}

/// For a range that was opened and closed around a launch, and so includes idle time. The kernel
/// lasted about as long as its busiest SM was active. All other measurements are amounts of work.
inline void leave_out_idle_time(Measurements& launch) {
  const double busy_us = launch["busiest_sm_us"];
  launch["cycles"] *= busy_us / launch["duration_us"];
  launch["duration_us"] = busy_us;
}

/// The chips that CUPTI knows, such as "GH100".
std::vector<std::string> counted_chips();
/// The names of our measurements that a chip cannot give.
std::vector<std::string> missing_launch_counters(const std::string& chip);
std::vector<std::string> missing_instruction_counts(const std::string& chip);

}  // namespace varitune
