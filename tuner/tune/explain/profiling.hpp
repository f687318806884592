#pragma once

// Timing and profiling a few variants of one problem, in a worker of their own.

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "core/space/automatic.hpp"
#include "measure/workers/compile_pool.hpp"
#include "measure/workers/device_worker.hpp"
#include "tune/explain/rules/explain.hpp"

namespace varitune {

class ProfilingRun {
 public:
  /// Starts to compile the variants with their line tables. A wait ends in Abandoned once
  /// `abandon` is set.
  ProfilingRun(const Instance& instance, const Card& card, const WorkerSettings& settings,
               const std::atomic<bool>& abandon, std::vector<Configuration> variants);

  /// Checks and times other variants as a search would.
  std::vector<Outcome> screen(const std::vector<Configuration>& others);

  /// As a RewriteTest. Nothing is stored of these variants, which the space may not allow.
  std::vector<TimedRewrite> try_rewrites(const Configuration& variant, const std::string& step,
                                         const std::vector<Rewrites>& rewrites);

  /// Checks the variants and times them in turns, as a final round does.
  FinalRound time();

  /// Comes after all timing, of which `round` is the result. A variant that failed has none.
  std::vector<std::optional<Profile>> profile(const FinalRound& round, bool counters);

  /// Why some profiles lack what was asked for.
  const std::optional<std::string>& shortfall() const { return shortfall_; }

 private:
  std::vector<std::future<Compilation>> compile(const std::vector<Configuration>& variants,
                                                const char* option);

  std::vector<Profile::Launch> count_launches(const CompiledVariant& variant, bool& counters);
  void count_lines(const CompiledVariant& variant, Profile& profile);
  void add_totals(Profile& profile, const FinalRound& round) const;

  Instance instance_;
  CompilePool pool_;
  DeviceWorker worker_;
  std::vector<CompiledVariant> variants_;
  std::vector<std::future<Compilation>> compiling_;
  double empty_launch_us_ = 0;

  std::optional<std::string> shortfall_;
};

}  // namespace varitune
