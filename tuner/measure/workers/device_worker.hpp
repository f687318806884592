#pragma once

#include <future>

#include "measure/profile/profiler.hpp"
#include "measure/trial/hard_case.hpp"
#include "measure/trial/piecewise_round.hpp"
#include "measure/workers/cards.hpp"
#include "measure/workers/compile_pool.hpp"
#include "measure/workers/executor.hpp"
#include "measure/workers/given_files.hpp"
#include "measure/workers/process.hpp"
#include "measure/workers/wait_clock.hpp"

namespace varitune {

/// A problem as a worker needs it.
struct Assignment {
  Instance instance;
  std::shared_future<Binaries> setup;
  bool optional = false;       // see Task
  bool signed_inputs = false;  // whether to try them in the second set
  /// The reference with guards, or null. It is compiled when it is first asked for.
  std::shared_future<std::shared_ptr<const Binary>> guarded;
};

/// Starts the compiles that it waits for.
Assignment make_assignment(CompilePool& pool, const Instance& instance, bool optional = false);

/// One card's worker process, replaced whenever a variant takes it down. For one thread.
class DeviceWorker {
 public:
  DeviceWorker(Card card, WorkerSettings settings, const std::atomic<bool>& abandon,
               WaitClock* waits = nullptr);

  /// Turns to a problem, fills its inputs and runs its reference. Throws where that fails.
  void assign(std::shared_ptr<const Assignment> assignment);
  /// Why the problem is checked without signed inputs, where they are outside its kernel's domain.
  const std::optional<std::string>& domain_notice() const { return domain_notice_; }

  Outcome screen(const CompiledVariant& variant, std::optional<double> best_us);
  /// As `assign`, for a size at which the reference may well fail or hang.
  void assign_briefly(std::shared_ptr<const Assignment> assignment);
  /// Buffers that were misaligned stay so until the next assignment.
  Outcome try_once(const CompiledVariant& variant, bool misaligned);
  /// A variant that takes the worker down fails, and the round starts again without it.
  FinalRound final_round(const std::vector<CompiledVariant>& variants);
  /// Names the finalists that `try_case` means. `slowest_s` is the longest that one of them takes.
  void examine(const Examinees& examinees, double slowest_s);
  /// A reference that takes the worker down is unsound on the case.
  CaseResult try_case(const CaseRequest& request);
  /// Whether the reference leaves a shared or local array on the case, and not on the usual inputs.
  bool reference_leaves_arrays(const HardCase& hard_case);
  /// Frees the buffers of a large problem with a program's own data, since that program's reference
  /// is likely to need the memory next. A later request loads them again.
  void make_room();
  double time_empty_launch();
  /// Or why it cannot be had. Nothing is to be timed after it, since CUPTI stays in the worker.
  std::variant<std::vector<Profile::Launch>, std::string> profile(const CompiledVariant& variant,
                                                                  Counting counting);

  /// The problem's inputs as they are filled, by name. It runs no reference.
  std::map<std::string, Bytes> inputs(std::shared_ptr<const Assignment> assignment);
  /// The steps of a PiecewiseRound on `host`. They throw Error where a finalist takes the worker
  /// down. `right` has the piece's values, by output.
  std::optional<std::string> find_difference(std::shared_ptr<const Assignment> assignment,
                                             const std::vector<CompiledVariant>& finalists,
                                             const std::vector<RightPart>& piece,
                                             const GivenData::Contents& right);
  FinalRound conclude(std::shared_ptr<const Assignment> assignment,
                      const std::vector<CompiledVariant>& finalists,
                      const std::shared_ptr<const Binary>& reference);
  /// Runs a variant once in a new worker, which `wrapper` starts. Gives the wrapper's exit status.
  int run_under(std::vector<std::string> wrapper, const CompiledVariant& variant);

 private:
  /// The failure of the variant that was running when the worker was lost.
  struct WorkerFailure {
    Outcome outcome;
    std::size_t variant;
  };

  Json set_up(std::shared_ptr<const Assignment> assignment, const char* request);
  Json hold_piecewise(std::shared_ptr<const Assignment> assignment,
                      const std::vector<CompiledVariant>& finalists, Json request);
  std::optional<std::string> object_to_signed_inputs();
  bool leaves_arrays(Inputs inputs);
  std::optional<WorkerFailure> attempt(const Json& request, Json& reply);
  Json call(const Json& request);
  Json open_request(bool margins) const;
  Json load_request() const;
  double limit() const;
  [[noreturn]] void fail_setup(const Outcome& outcome) const;

  const Card card_;
  const WorkerSettings settings_;
  const std::atomic<bool>& abandon_;
  WaitClock* const waits_;  // for the card
  std::shared_ptr<const Assignment> assignment_;
  GivenFiles given_;
  std::array<MemoryFile, 2> stashes_;
  bool signed_inputs_ = false;
  std::optional<std::string> domain_notice_;
  bool always_leaves_arrays_ = false;    // as a reference may that drops what it reads there
  std::optional<double> probe_limit_s_;  // on the reference, while it may be outside its domain
  std::unique_ptr<Process> process_;
  bool loaded_ = false;  // whether the process has the assignment
  bool may_skip_ = false;
  double setup_s_ = 0;          // what the assignment took, with two runs of the reference
  double case_limit_s_ = 0;     // on a run that a hard case may well hang
  Json examinees_;              // the request that names them
  bool has_examinees_ = false;  // whether the process has had it
  bool variant_may_hang_ = false;

  // Where the request in hand has got to.
  Activity activity_ = Activity::housekeeping;
  std::size_t variant_ = 0;
  bool has_begun_variants_ = false;
};

struct SanitizerVerdict {
  enum class Kind { clean, faulty, did_not_run } kind;
  std::string message;  // its findings, that it found nothing, or why it did not run
};

/// Runs a variant under compute-sanitizer's memcheck and racecheck.
SanitizerVerdict sanitize(DeviceWorker& worker, const DeviceInfo& device,
                          const CompiledVariant& variant);

}  // namespace varitune
