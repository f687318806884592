// speedup/ makes a built program faster. It traces a run, and `plan` chooses the launches that
// stand for its time. `kernel_ptx` finds their code, and `launch_space` makes a space of each,
// which is tuned like any other. `trial_runs` keeps the winners that hold up in the whole program,
// and `speedup_summary` words the result. injection/ puts those in under `tune run`.
#pragma once

#include <varitune/tuner.hpp>

#include "core/support/files.hpp"
#include "tools/draft/source_file.hpp"

namespace varitune::speedup {

struct Request {
  std::vector<std::string> command;
  std::string check;  // a shell command; empty: none
  std::vector<Path> sources;
  SourceSettings settings;
  /// Settled. `seconds` is the budget of all kernels together.
  TuneOptions options;
  std::function<void(const std::string&)> say;  // each stage, as it starts
  std::function<bool()> goes_on;                // false interrupts it
};

struct KernelOutcome {
  std::string name, symbol, image;
  double share = 0;  // of the program's kernel time
  std::uint64_t launches = 0;
  double before_us = 0, after_us = 0;    // in whole runs
  Configuration parameters;              // of the variant for its most costly launches
  std::vector<std::string> done;         // that variant's rewrites, in words
  std::string left;                      // why it runs as it is; empty where it is replaced
  std::optional<Explanation> held_back;  // of a costly kernel that was left
};

struct RunTimes {
  double kernel_us = 0, wall_s = 0;
};

struct ProgramOutcome {
  std::string command, device;
  RunTimes before, after;
  std::vector<KernelOutcome> kernels;  // the most costly first
  bool needs_cupti = false;            // under `tune run`
};

/// Stores the replacements for `tune run`. Nothing where it was interrupted. Throws NoDeviceError
/// without a GPU or CUPTI, and Error where the program launches no kernel.
std::optional<ProgramOutcome> speed_up(Request request);

}  // namespace varitune::speedup
