#include "tools/speedup/trial_runs.hpp"

#include <algorithm>

#include "tools/injection/protocol.hpp"
#include "tools/speedup/plan.hpp"

namespace varitune::speedup {
namespace {

using injection::KernelReplacements;

std::string why_run_fails(const TrialRun& run, const TrialRun& plain) {
  if (run.ending.status != plain.ending.status)
    return "the program ended otherwise with its variant";
  return run.passes_check ? "" : "--check failed with its variant";
}

std::string why_no_gain(const KernelReplacements& kernel, const TrialRun& run,
                        const TrialRun& plain) {
  constexpr double clearly = 1.01;
  const injection::TracedKernel* before = plain.find(kernel.name, kernel.image);
  const injection::TracedKernel* after = run.find(kernel.name, kernel.image);
  if (before == nullptr || after == nullptr || after->replaced == 0)
    return "in another run, no launch was one that its variant had been checked for";
  return clearly * static_cast<double>(after->nanoseconds()) <
                 static_cast<double>(before->nanoseconds())
             ? ""
             : "its variant is faster alone, but not in the program";
}

}  // namespace

const injection::TracedKernel* TrialRun::find(const std::string& symbol,
                                              const std::string& image) const {
  const auto found = std::ranges::find_if(trace, [&](const injection::TracedKernel& each) {
    return each.name == symbol && each.image == image;
  });
  return found == trace.end() ? nullptr : &*found;
}

ProgramRunner::ProgramRunner(const Request& request, Path folder)
    : request_(request), folder_(std::move(folder)) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file("/dev/stdin", ignored))
    input_ = "/dev/stdin";  // from its start, each time
}

Path ProgramRunner::new_folder() {
  Path folder = folder_ / std::to_string(++runs_);
  create_directories(folder);
  return folder;
}

injection::Ending ProgramRunner::start(const injection::ProgramRun& run) const {
  injection::Ending ending = injection::run_program(run);
  if (ending.was_interrupted() || !request_.goes_on()) throw Stopped{};
  return ending;
}

TrialRun ProgramRunner::run(const Candidates& candidates, bool compares) {
  TrialRun made{.folder = new_folder()};
  injection::Settings replacing;
  if (!candidates.empty()) {
    for (const KernelReplacements& each : candidates)
      write_replacements(made.folder / "replacements", each);
    replacing = library_;
    replacing[injection::replacements_variable] = made.folder / "replacements";
  }
  injection::Settings settings = candidates.empty() ? library_ : replacing;
  settings[injection::trace_variable] = made.folder;
  if (compares) {  // it needs no times, so it sees the launches as `tune run` will
    settings = injection::with_library(settings, request_.command);
    settings[injection::compare_variable] = "1";
  }
  // Only the first run shows its errors, since the others would repeat them.
  const std::optional<Path> errors =
      runs_ == 1 ? std::nullopt : std::optional(made.folder / "errors");
  made.ending = start({request_.command, settings, input_, made.folder / "output", errors});
  made.trace = injection::read_traces(made.folder);
  if (request_.check.empty()) return made;
  // The check may read what the run printed or wrote, or run the program itself.
  made.passes_check = start({{"sh", "-c", request_.check},
                             replacing,
                             made.folder / "output",
                             made.folder / "check",
                             errors})
                          .status == 0;
  return made;
}

Path ProgramRunner::record(const std::vector<injection::WantedLaunch>& wanted) {
  Path folder = new_folder();
  write_wanted(folder, wanted);
  injection::Settings settings = library_;
  settings[injection::folder_variable] = folder;
  settings[injection::limit_variable] = std::to_string(UINT64_MAX);
  start({request_.command, settings, input_, folder / "output", folder / "errors"});
  return folder;
}

TrialRun keep_what_holds(
    Candidates& candidates, const TrialRun& plain, const RunWith& run,
    const std::function<void(const KernelReplacements&, const std::string&)>& drop) {
  const auto drop_for = [&](const auto& reason_of) {
    return std::erase_if(candidates, [&](const KernelReplacements& each) {
             const std::string& reason = reason_of(each);
             if (!reason.empty()) drop(each, reason);
             return !reason.empty();
           }) > 0;
  };
  if (candidates.empty()) return plain;
  const TrialRun compared = run(candidates, /*compares=*/true);
  drop_for([&](const KernelReplacements& each) -> std::string {
    const injection::TracedKernel* traced = compared.find(each.name, each.image);
    if (traced == nullptr) return "its launches were not seen in another run";
    return traced->differed > 0 ? "its variant gave other results in the program" : "";
  });
  while (!candidates.empty()) {
    TrialRun timed = run(candidates, /*compares=*/false);
    if (const std::string failure = why_run_fails(timed, plain); !failure.empty()) {
      // Where none fails alone, all go.
      if (candidates.size() == 1 || !drop_for([&](const KernelReplacements& each) {
            return why_run_fails(run({each}, false), plain);
          }))
        drop_for([&](const KernelReplacements&) -> const std::string& { return failure; });
    } else if (!drop_for([&](const KernelReplacements& each) {
                 return why_no_gain(each, timed, plain);
               })) {
      if (total_us(plain.trace) - total_us(timed.trace) > cost_of_watching_us(timed.trace))
        return timed;
      drop_for([](const KernelReplacements&) -> std::string {
        return "it gains less than watching all of the program's launches would cost";
      });
    }
  }
  return plain;
}

}  // namespace varitune::speedup
