// The runs of the whole program, which decide what is kept.
#pragma once

#include "tools/injection/injected_run.hpp"
#include "tools/injection/replacements.hpp"
#include "tools/injection/trace.hpp"
#include "tools/speedup/speedup.hpp"

namespace varitune::speedup {

/// Ctrl-C ended the program, or a search.
struct Stopped {};

using Candidates = std::vector<injection::KernelReplacements>;

struct TrialRun {
  injection::Ending ending;
  injection::Trace trace;
  Path folder;  // with the code that the trace names
  bool passes_check = true;

  const injection::TracedKernel* find(const std::string& symbol, const std::string& image) const;
};

/// Runs the program with these replacements, and then the user's check. With `compares`, some
/// launches are also made by the original, and none is timed.
using RunWith = std::function<TrialRun(const Candidates&, bool compares)>;

class ProgramRunner {
 public:
  ProgramRunner(const Request& request, Path folder);

  TrialRun run(const Candidates& candidates, bool compares);
  /// Returns the folder of the recordings.
  Path record(const std::vector<injection::WantedLaunch>& wanted);

 private:
  Path new_folder();
  injection::Ending start(const injection::ProgramRun& run) const;

  const Request& request_;
  const Path folder_;
  const injection::Settings library_ = injection::with_library({});
  std::optional<Path> input_;
  int runs_ = 0;
};

/// Takes out of `candidates` those that give other results or are no faster than in `plain`, and
/// tells `drop` why. Returns the run with the rest, or `plain` where none is left.
TrialRun keep_what_holds(
    Candidates& candidates, const TrialRun& plain, const RunWith& run,
    const std::function<void(const injection::KernelReplacements&, const std::string&)>& drop);

}  // namespace varitune::speedup
