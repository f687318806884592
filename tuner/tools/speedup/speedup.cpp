#include "tools/speedup/speedup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <deque>

#include "core/store/cache.hpp"
#include "core/support/text.hpp"
#include "measure/workers/local_executor.hpp"
#include "tools/capture/capture.hpp"
#include "tools/capture/source_finder.hpp"
#include "tools/speedup/launch_space.hpp"
#include "tools/speedup/trial_runs.hpp"
#include "tune/explain/explaining.hpp"
#include "tune/session/session.hpp"

namespace varitune::speedup {
namespace {

using Clock = std::chrono::steady_clock;

constexpr const char* out_of_time = "the time ran out. Give a larger --budget";

/// A folder for recordings and traces. It has one name, so that the next run clears what a killed
/// one left.
class WorkFolder {
 public:
  explicit WorkFolder(const Path& programs)
      : lock_(made_private(programs)), path_(absolute(programs) / ".work") {
    remove_all(path_);
  }
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder() {
    std::error_code ignored;
    remove_all(path_, ignored);
  }

  const Path& path() const { return path_; }

 private:
  static const Path& made_private(const Path& folder) {
    if (!make_private_folder(folder))
      throw Error(folder.string() + ": cannot make it a private folder of yours");
    return folder;
  }

  FileLock lock_;
  Path path_;
};

class Speedup {
 public:
  explicit Speedup(Request request) : request_(std::move(request)) {}

  ProgramOutcome run() {
    request_.say("Measuring " + request_.command.front());
    TrialRun plain = runner_.run({}, /*compares=*/false);
    require_measured(plain);
    const TrialRun first = plain;  // the searches point into its trace
    plan(first);
    search_all();
    if (!candidates_.empty()) {
      constexpr double short_run_s = 5;  // the first run's time may include the driver's compiling
      request_.say("Trying the winners in the whole program");
      if (plain.ending.seconds < short_run_s) plain = runner_.run({}, /*compares=*/false);
    }
    const TrialRun faster = keep_what_holds(
        candidates_, plain, std::bind_front(&ProgramRunner::run, &runner_),
        [&](const injection::KernelReplacements& dropped, const std::string& reason) {
          for (KernelOutcome& kernel : outcome_.kernels) {
            if (kernel.symbol == dropped.name && kernel.image == dropped.image)
              kernel.left = reason;
          }
          remove(
              injection::replacements_path(programs_, dropped.name, dropped.image, dropped.arch));
        });
    for (const injection::KernelReplacements& each : candidates_)
      write_replacements(programs_, each);
    conclude(plain, faster);
    explain_what_is_left();
    return std::move(outcome_);
  }

 private:
  struct Search {
    std::size_t kernel;  // its place in the trace
    const KernelPtx* ptx;
    LaunchGroup group;
  };

  void require_measured(const TrialRun& run) const {
    if (total_us(run.trace) == 0) {
      throw Error(!run.ending.failure.empty() ? run.ending.failure
                  : run.trace.empty()         ? "the program launched no kernel"
                                              : "none of the program's kernels ran to its end");
    }
    if (!run.passes_check)
      throw InputError("--check fails on the program as it is: " + request_.check);
    if (!run.ending.failure.empty())
      request_.options.warning(run.ending.failure + ", and has to do so with any variant");
  }

  std::optional<std::string> source_ptx(const injection::TracedKernel& kernel) {
    if (!finder_)
      finder_.emplace(request_.sources, injection::program_of(request_.command), request_.settings);
    const auto [name, template_arguments] = injection::read_kernel_name(kernel.name);
    const auto source = finder_->find(name, kernel.calls.front().arguments.size());
    if (!source) return std::nullopt;
    const std::string entry =
        template_arguments.empty() ? name : fmt::format("{}<{}>", name, template_arguments);
    const auto module =
        source->ptx_of(source->compile({entry}, [](std::string_view) { return false; }));
    return module ? module->image : "";
  }

  void plan(const TrialRun& run) {
    card_ = cards_.at(std::min<std::size_t>(run.trace.front().device, cards_.size() - 1));
    request_.settings.arch = card_.info.arch;
    for (const injection::TracedKernel& traced : run.trace) {
      const std::size_t place = outcome_.kernels.size();
      KernelOutcome& kernel = outcome_.kernels.emplace_back(
          KernelOutcome{injection::read_kernel_name(traced.name).name, traced.name, traced.image});
      kernel.left = why_not_worth_tuning(run.trace, place).value_or("");
      if (!kernel.left.empty()) continue;
      try {
        if (traced.image.empty())
          throw Error("the program loaded its code in a way that cannot be followed");
        const KernelPtx& ptx = ptx_.emplace_back(
            find_ptx(read_file(injection::image_path(run.folder, traced.image)), traced.name,
                     card_.info.arch, [&] { return source_ptx(traced); }));
        for (LaunchGroup& group : choose_launches(traced))
          searches_.push_back({place, &ptx, std::move(group)});
      } catch (const Error& error) {
        kernel.left = error.what();
      }
    }
    std::ranges::stable_sort(searches_, std::greater(),
                             [](const Search& each) { return each.group.nanoseconds; });
  }

  void search_all() {
    if (searches_.empty()) return;
    std::vector<injection::WantedLaunch> wanted;
    std::uint64_t nanoseconds = 0;
    for (const auto& [kernel, ptx, group] : searches_) {
      wanted.push_back({outcome_.kernels[kernel].symbol, outcome_.kernels[kernel].image,
                        *group.sample, ptx->variables});
      nanoseconds += group.nanoseconds;
    }
    request_.say("Recording " +
                 (wanted.size() == 1 ? "a launch" : fmt::format("{} launches", wanted.size())));
    const Path recordings = runner_.record(wanted);

    std::map<std::size_t, injection::KernelReplacements> found;
    Budget& budget = budget_.emplace(request_.options.seconds.value(), nanoseconds);
    for (std::size_t i = 0; i < searches_.size(); ++i) {
      const Search& search = searches_[i];
      KernelOutcome& kernel = outcome_.kernels[search.kernel];
      const double started = own_seconds();
      const double seconds = budget.take(search.group.nanoseconds);
      injection::KernelReplacements& replacements =
          found
              .try_emplace(search.kernel, injection::KernelReplacements{kernel.symbol, kernel.image,
                                                                        card_.info.arch})
              .first->second;
      const Path folder = work_.path() / fmt::format("space-{}", i);
      try {
        if (seconds <= 0) throw Error("the budget was spent on kernels that take more of the time");
        request_.say(fmt::format("[{}/{}] Tuning {}", i + 1, searches_.size(), kernel.name));
        const LaunchSpace space(*search.ptx, search.group,
                                recording_of(recordings, i, kernel.symbol), card_.info,
                                request_.options.inexact, folder);
        spaces_.try_emplace(search.kernel, space.bundle());
        tune(space, seconds, started + budget.most_left(), kernel, replacements);
      } catch (const Error& error) {
        close_executor();
        if (kernel.left.empty()) kernel.left = without_path_in(folder, error.what());
      }
      budget.settle(own_seconds() - started);
    }
    close_executor();  // the program may need all of the GPU's memory
    for (auto& [kernel, replacements] : found) {
      if (replacements.variants.empty()) continue;
      outcome_.kernels[kernel].left.clear();
      candidates_.push_back(std::move(replacements));
    }
  }

  /// Nobody wrote the space in that folder, and it is about to go.
  static std::string without_path_in(const Path& folder, const std::string& message) {
    const std::size_t end = message.find(": ", folder.string().size());
    return message.starts_with(folder.string()) && end != message.npos ? message.substr(end + 2)
                                                                       : message;
  }

  static injection::Recording recording_of(const Path& folder, std::size_t number,
                                           const std::string& symbol) {
    if (auto recording = injection::read_recording(folder / std::to_string(number)))
      return std::move(*recording);
    for (const auto& [kernel, reason] : injection::read_left_out(folder)) {
      if (kernel.empty() || kernel == symbol) throw Error("it could not be recorded: " + reason);
    }
    throw Error("a second run of the program did not launch it alike");
  }

  /// A clock that stands still while a search waits for another run to leave the GPU.
  double own_seconds() const {
    return std::chrono::duration<double>(Clock::now() - started_).count() - waited_s_ -
           (executor_ ? executor_->seconds_waited() : 0);
  }

  void close_executor() {
    if (executor_) waited_s_ += executor_->seconds_waited();
    executor_.reset();
  }

  /// Its messages would speak of a space that nobody wrote.
  TuneOptions quiet_options_until(double end) const {
    TuneOptions options = request_.options;
    options.progress = [this, end](const Progress& progress) {
      return request_.options.progress(progress) &&
             (progress.phase == Progress::Phase::done || own_seconds() < end);
    };
    options.notice = options.warning = [](const std::string&) {};
    return options;
  }

  void explain_what_is_left() {
    constexpr double least_share = 0.15;
    if (!budget_) return;
    const double end = own_seconds() + budget_->most_left();
    const TuneOptions options = quiet_options_until(end);
    for (const auto& [place, bundle] : spaces_) {
      KernelOutcome& kernel = outcome_.kernels[place];
      if (kernel.left.empty() || kernel.share < least_share || !request_.goes_on()) continue;
      try {
        if (own_seconds() >= end) throw Error(out_of_time);
        request_.say("Finding what holds " + kernel.name + " back");
        kernel.held_back =
            explain_baseline({bundle, {}, card_, worker_settings(options, {}), options});
        if (!kernel.held_back && own_seconds() >= end) throw Error(out_of_time);
      } catch (const Error& error) {
        request_.options.warning(fmt::format("{} is not explained: {}", kernel.name, error.what()));
      }
    }
  }

  void tune(const LaunchSpace& space, double seconds, double end, KernelOutcome& kernel,
            injection::KernelReplacements& to) {
    TuneOptions options = quiet_options_until(end);
    options.seconds = seconds;
    options.no_sanitize = true;  // the rewrites add no races, and the program's own are its own
    if (!executor_)
      executor_ = make_local_executor(space.bundle(), {card_}, worker_settings(options, {}));
    std::vector<ProblemResult> results;
    if (!tune_on(*executor_, space.bundle(), options, results)) {
      if (!request_.goes_on()) throw Stopped{};
      throw Error(std::string("its variants were not checked: ") + out_of_time);
    }
    const ProblemResult& tuned = results.at(0);
    const std::optional<Winners> stored = read_winners(tuned.stored, options.warning);
    const Result* result = stored ? stored->find({}) : nullptr;
    const std::size_t known = to.variants.size();
    if (result != nullptr && result->baseline) space.add_replacements(*result, to);
    if (to.variants.size() == known && kernel.left.empty()) kernel.left = why_no_winner(tuned);
    if (known > 0 || to.variants.empty()) return;
    kernel.parameters = tuned.best.value().parameters;
    kernel.done = tuned.rewrites;
  }

  static std::string why_no_winner(const ProblemResult& result) {
    if (!result.baseline)
      return "it does not run alone as it does in the program: " +
             result.trials.at(0).outcome.message;
    if (!result.not_rewritten.empty()) return result.not_rewritten.front();
    if (!result.blind.empty()) {
      const std::string& output = result.blind.front().argument;
      if (output.empty()) return result.blind.front().describe();
      return fmt::format(
          "what it writes to {} is too plain to tell a wrong variant from a right one", output);
    }
    return fmt::format("none of {} was faster", plural(result.trial_count() - 1, "variant"));
  }

  void conclude(const TrialRun& plain, const TrialRun& faster) {
    outcome_.command = join(request_.command, " ");
    outcome_.device = card_.info.name;
    outcome_.needs_cupti = !injection::can_be_hooked(request_.command);
    outcome_.before = {total_us(plain.trace), plain.ending.seconds};
    outcome_.after = {total_us(faster.trace), faster.ending.seconds};
    for (KernelOutcome& kernel : outcome_.kernels) {
      const injection::TracedKernel* before = plain.find(kernel.symbol, kernel.image);
      if (before == nullptr) continue;
      kernel.launches = before->count();
      kernel.after_us = kernel.before_us = 1e-3 * static_cast<double>(before->nanoseconds());
      kernel.share = kernel.before_us / outcome_.before.kernel_us;
      if (kernel.left.empty()) {
        kernel.after_us =
            1e-3 * static_cast<double>(faster.find(kernel.symbol, kernel.image)->nanoseconds());
      } else {
        kernel.parameters = {};
        kernel.done.clear();
      }
    }
  }

  Request request_;
  const std::vector<Card> cards_ = capture::require_gpus("speedup");
  const Path programs_ = injection::replacements_folder(writable_cache(request_.options.cache_dir));
  const WorkFolder work_{programs_};
  ProgramRunner runner_{request_, work_.path()};
  Card card_;
  std::optional<capture::SourceFinder> finder_;
  std::deque<KernelPtx> ptx_;
  std::vector<Search> searches_;
  std::map<std::size_t, std::shared_ptr<const Bundle>>
      spaces_;  // of each kernel's most costly launches
  std::optional<Budget> budget_;
  const Clock::time_point started_ = Clock::now();
  double waited_s_ = 0;  // by the executors that are closed
  std::unique_ptr<Executor> executor_;
  Candidates candidates_;
  ProgramOutcome outcome_;
};

}  // namespace

std::optional<ProgramOutcome> speed_up(Request request) {
  try {
    return Speedup(std::move(request)).run();
  } catch (const Stopped&) {
    return std::nullopt;
  }
}

}  // namespace varitune::speedup
