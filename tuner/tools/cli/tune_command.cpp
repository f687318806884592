#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "core/store/cache.hpp"
#include "core/support/text.hpp"
#include "launch/compile/missing_name.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/progress_display.hpp"
#include "tools/formats/load_space.hpp"
#include "tools/report/report.hpp"
#include "tune/cluster/cluster.hpp"
#include "tune/explain/explaining.hpp"
#include "tune/search/strategy.hpp"
#include "tune/session/session.hpp"
#include "tune/session/summary.hpp"

namespace varitune::cli {
namespace {

void refuse_missing_name(const Space& space, const ProblemResult& result) {
  const auto lacks_name = [](const TrialResult& trial) {
    return is_missing_name(trial.outcome.message);
  };
  if (!result.trials.empty() && result.unlisted_trials == 0 &&
      std::ranges::all_of(result.trials, lacks_name)) {
    throw InputError(space.file + " names a kernel or a symbol that its source does not have");
  }
}

class TuneCommand final : public Subcommand {
 public:
  Usage usage() override {
    return {
        "",
        "Varitune compiles each variant of a CUDA kernel, checks it, times it, and stores the "
        "best.",
        {{"--space", "FILE", "A space file, a bundled space or a T1 file", &space_},
         {"--device", "DEVICE", "A GPU's index, a list, all, or host (default: 0, else host)",
          &device_},
         {"--problem", "K=V,...", "Tune this problem alone; may be repeated", &problems_},
         {"--only", "K=V,...", "Try only the variants with these values", &only_},
         {"--automatic", "", "Also try rewrites of the kernel that Varitune makes", &automatic_},
         {"--inexact", "", "Let those rewrites change the rounding", &inexact_},
         {"--strategy", "NAME", join(strategy_names(), ", "), &strategy_},
         {"--budget", "N|TIME",
          "Trials or time for each problem or range, as 200 or 30s (default: 200)", &budget_},
         {"--variants", "N", "The most variants that serve one range (default: 12)", &variants_},
         {"--timeout", "TIME", "The limit on one execution of a variant (default: 10s)", &timeout_},
         {"--compile-timeout", "TIME", "The limit on compiling one variant (default: 2m)",
          &compile_timeout_},
         cache_dir_flag(cache_dir_),
         {"--seed", "N", "Seeds the search (default: 0)", &seed_},
         {"--jobs", "N", "How many compilers run at once (default: one for each core)", &jobs_},
         {"--fresh", "", "Measure again what is stored", &fresh_},
         {"--sanitize", "", "Run each winner under compute-sanitizer", &sanitize_},
         {"--no-sanitize", "", "Do not look for races and stray reads", &no_sanitize_},
         {"--report", "FILE", "Write a report afterwards: .html, .md, .csv or .json", &report_},
         {"--mpi", "", "Share the work among the ranks of an MPI job", &mpi_},
         json_flag(json_)},
        "  tune --space patch_l1.json --device 0\n"
        "  tune --space blur.json --problem width=640,height=480 --budget 30s --report blur.html\n"
        "  tune --space blur.json --device host --only STAGING=shared\n"
        "  mpirun -n 8 --bind-to none tune --mpi --space blur.json"};
  }

  int run() override {
    ProgressDisplay display;
    const TuneOptions options = read_options(display);
    std::unique_ptr<Cluster> cluster;
    if (mpi_) {
      cluster = join_cluster();
      if (!cluster->leads()) return cluster->follow(options), 0;
    }
    catch_interrupts();
    if (report_) check_report_file(*report_);
    const auto bundle = std::make_shared<const Bundle>(make_bundle(load_space(space_, warn)));
    const auto started = std::chrono::steady_clock::now();
    const std::vector<ProblemResult> results =
        cluster ? cluster->lead(bundle, options) : tune_here(bundle, options, {});
    display.erase();
    const int status = conclude(bundle->space, results);
    const std::chrono::duration<double> tuning = std::chrono::steady_clock::now() - started;
    if (report_ && status != interrupted_status)
      write_explained_report(bundle, options, results, tuning.count(), display);
    return was_interrupted() ? interrupted_status : status;
  }

 private:
  TuneOptions read_options(ProgressDisplay& display) const {
    TuneOptions options{.device = device_.value_or(""),
                        .only = parse_values("--only", only_),
                        .strategy = strategy_.value_or(""),
                        .cache_dir = optional_path(cache_dir_),
                        .fresh = fresh_,
                        .sanitize = sanitize_,
                        .no_sanitize = no_sanitize_,
                        .automatic = automatic_,
                        .inexact = inexact_};
    for (const std::string& problem : problems_)
      options.problems.push_back(parse_values("--problem", problem));
    read_budget(budget_, options);
    if (timeout_) options.timeout_s = parse_seconds("--timeout", *timeout_);
    if (compile_timeout_)
      options.compile_timeout_s = parse_seconds("--compile-timeout", *compile_timeout_);
    if (seed_) options.seed = parse_count("--seed", *seed_);
    if (jobs_) options.jobs = parse_count("--jobs", *jobs_);
    if (variants_) options.variants = parse_count("--variants", *variants_);
    options.list_stored = json_;
    display.attend(options);
    return settled(std::move(options));
  }

  int conclude(const Space& space, const std::vector<ProblemResult>& results) const {
    print_text(stderr, "{}", failures_text(results));
    print_text(json_ ? stderr : stdout, "{}{}", summary_text(space, results), usage_text(results));
    if (json_) write_results(space, results, [](std::string_view text) { fmt::print("{}", text); });
    std::fflush(stdout);
    if (was_interrupted()) {
      fmt::print(
          stderr,
          "Interrupted. The finished trials are kept, and the same command goes on from them.\n");
      return interrupted_status;
    }

    for (const ProblemResult& result : results) refuse_missing_name(space, result);
    const auto is_skipped = [](const ProblemResult& result) { return result.skipped.has_value(); };
    if (std::ranges::all_of(results, is_skipped))
      throw Error("every problem was skipped. Give a smaller one with --problem");
    const auto has_lost = [](const ProblemResult& result) {
      return !result.skipped && !result.best;
    };
    return std::ranges::any_of(results, has_lost) ? 1 : 0;
  }

  void write_explained_report(const std::shared_ptr<const Bundle>& bundle,
                              const TuneOptions& options, const std::vector<ProblemResult>& results,
                              double tuning_s, ProgressDisplay& display) const {
    ReportRequest request{.caches = {writable_cache(options.cache_dir)},
                          .spaces = {bundle->space.name}};
    bool has_measured = false;
    for (const ProblemResult& result : results) {
      if (!result.skipped) request.devices.push_back(result.device);
      has_measured |= !std::ranges::all_of(result.trials, &TrialResult::resumed);
    }
    // Explaining may add only so much to a run. One that had nothing to tune is there to explain.
    const auto seconds = has_measured ? std::optional(0.4 * tuning_s) : std::nullopt;
    try {
      explain_for_report(bundle, options, find_unexplained(request), seconds);
    } catch (const Error& error) {
      display.say(fmt::format("warning: the report lacks some explanations: {}", error.what()));
    }
    display.erase();
    write_report(request, *report_, warn);
    fmt::print(json_ ? stderr : stdout, "Report in {}\n", *report_);
  }

  std::string space_;
  std::vector<std::string> problems_;
  std::optional<std::string> device_, only_, strategy_, budget_, timeout_, compile_timeout_,
      cache_dir_, seed_, jobs_, report_, variants_;
  bool fresh_ = false, sanitize_ = false, no_sanitize_ = false, mpi_ = false, json_ = false;
  bool automatic_ = false, inexact_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace varitune::cli
