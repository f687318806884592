#include "tune/loop/problem_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/space/automatic.hpp"
#include "core/store/cache.hpp"
#include "core/support/text.hpp"
#include "measure/workers/cards.hpp"
#include "tune/loop/rewrite_loop.hpp"
#include "tune/loop/usage.hpp"

namespace varitune {
namespace {

using namespace std::chrono_literals;

Budget budget_for(const TuneOptions& options, const spec::Search& asked, std::string_view strategy,
                  double space_size) {
  constexpr std::uint64_t default_trials = 200;
  if (options.trials || options.seconds) return {options.trials, options.seconds};
  if (options.strategy == "exhaustive") return {};
  Budget budget{asked.trials, asked.seconds};
  if (asked.fraction) {
    const auto share =
        static_cast<std::uint64_t>(std::ceil(std::min(*asked.fraction * space_size, 1e18)));
    budget.trials = std::min(share, budget.trials.value_or(share));
  }
  if (!budget.trials && !budget.seconds && strategy != "exhaustive") budget.trials = default_trials;
  return budget;
}

class ProblemRun {
 public:
  ProblemRun(TuningState& state, const Instance& instance, const ProblemPlan& plan)
      : state_(state),
        plan_(plan),
        options_(state.options),
        instance_(instance),
        compiler_(instance.uses_nvcc() ? make_compiler(instance.device(), true)->name()
                                       : state.executor.capability().compiler),
        domain_(make_domain(instance.space(), instance.problem(), instance.device())),
        trials_(state.journal, state.log,
                {.context = instance.trial_context(compiler_),
                 .fingerprint = source_fingerprint(instance.bundle()),
                 .problem = instance.problem(),
                 .check = check_fingerprint(instance.bundle())},
                options_.timeout_s),
        result_{.device = instance.device().name,
                .problem = instance.problem(),
                .space_size = domain_->size().count} {}

  ProblemResult run() {
    const bool optional =
        options_.problems.empty() && (state_.problem_count > 1 || plan_.screen_only);
    state_.executor.submit(
        Task{instance_.problem(), optional, instance_.uses_nvcc(), instance_.shared_bundle()});
    try {
      recall();
      search();
      if (!plan_.screen_only) conclude();
    } catch (const TooSlowForHost& slow) {
      result_.skipped = slow.what();
    } catch (const Interrupted&) {
      result_.interrupted = true;
      result_.best.reset();
    }
    state_.inert.observe(domain_->axes(), trials_);
    return std::move(result_);
  }

 private:
  void conclude() {
    result_.stored = winners_path(state_.cache, instance_.device(), instance_.space().name);
    std::vector<Configuration> guests = plan_.candidates;
    if (const auto asked = options_.only.empty() ? std::nullopt : fastest_listed())
      guests.push_back(asked->parameters);
    present(select_winner({state_, instance_, compiler_, *domain_, trials_, guests,
                           [this](Order order) { return await(std::move(order)); }}));
    if (state_.data == nullptr || !result_.best) return;
    const std::vector<Rival> rivals = state_.data->time_rivals(instance_);
    if (rivals.empty()) return;
    result_.rivals = rivals;
    state_.winners.update(instance_.problem(), [&](const Result* stored) {
      Result updated = *stored;
      updated.rivals = rivals;
      return updated;
    });
  }

  void recall() {
    const Result* stored = state_.winners.find(instance_.problem());
    // The check's fingerprint does not cover data, which only a trial's context does.
    const GivenData& given = instance_.bundle().given;
    const bool has_data =
        !instance_.data_files().empty() || !given.inputs.empty() || given.expected;
    trials_.recall(stored, stored && stored->check == trials_.stamp().check && !has_data);
  }

  void search() {
    const Space& space = instance_.space();
    const std::unique_ptr<Domain> narrowed =
        options_.only.empty()
            ? nullptr
            : make_domain(space, instance_.problem(), instance_.device(), options_.only);
    const Domain& domain = narrowed ? *narrowed : *domain_;
    const std::string strategy =
        options_.strategy.empty() ? space.search.strategy.value_or("auto") : options_.strategy;
    Budget budget = plan_.budget
                        ? *plan_.budget
                        : budget_for(options_, space.search, strategy, domain.size().count);
    budget.only_first = !plan_.candidates.empty();
    const std::vector<std::string> rewrites = allowed_rewrites();
    // A budget that the user states is for both searches, and the first may take half.
    if (!rewrites.empty() && options_.trials) budget.trials = (*options_.trials + 1) / 2;
    if (!rewrites.empty() && options_.seconds) budget.seconds = *options_.seconds / 2;
    ScreeningLoop loop(state_.executor, domain, trials_, budget);
    search_own(loop, domain, strategy, budget);
    if (!rewrites.empty() && result_.best) search_rewrites(rewrites, loop);
  }

  std::vector<std::string> allowed_rewrites() {
    const Space& space = instance_.space();
    std::vector<std::string> names =
        options_.automatic || is_rewritten(options_.only) ? rewrite_names() : space.automatic;
    if (names.empty()) return names;
    if (state_.in_range || space.reference.kind == spec::Reference::Kind::none) {
      state_.say_once(options_.notice,
                      state_.in_range
                          ? "a range gets no automatic variants, only a single problem does"
                          : R"(automatic variants need a reference, such as {"parameters": {}})");
      return {};
    }
    if (options_.inexact || space.inexact) names.emplace_back("inexact");
    return names;
  }

  void search_rewrites(const std::vector<std::string>& allowed, const ScreeningLoop& first) {
    constexpr double default_seconds = 10;
    Budget budget{.seconds = default_seconds};
    if (options_.trials || options_.seconds) budget = {options_.trials, options_.seconds};
    if (budget.trials) *budget.trials -= std::min(*budget.trials, first.trials_done());
    if (options_.seconds)
      *budget.seconds = std::max(*budget.seconds - first.seconds_spent(), *budget.seconds / 2);
    if (budget.trials == 0U) return;
    const auto hear = [&](const ProblemTrials::Entry* entry, const Screened* screened,
                          double fraction) {
      if (entry != nullptr) list(*entry);
      if (screened != nullptr) pass_on(*screened), strike(state_, *entry);
      if (entry == nullptr || screened != nullptr)
        report(Progress::Phase::searching, std::nullopt, fraction, std::nullopt);
    };
    result_.not_rewritten =
        try_rewrites({state_.executor, instance_, trials_, result_.best->parameters, allowed,
                      options_.only, budget, options_.fresh, hear});
    for (const std::string& reason : result_.not_rewritten)
      state_.say_once(options_.notice, reason);
  }

  void search_own(ScreeningLoop& loop, const Domain& domain, const std::string& strategy,
                  const Budget& budget) {
    std::vector<Point> first = resume(loop, domain);
    const auto put_first = [&](const Point& point) {
      std::erase(first, point);
      first.insert(first.begin(), point);
    };
    for (const Configuration& candidate : plan_.candidates | std::views::reverse) {
      if (const std::optional<Point> point = domain.locate(candidate)) put_first(*point);
    }
    if (!budget.only_first || !plan_.screen_only) put_first(domain.baseline());
    if (!loop.has_work()) return;

    SearchOptions search{options_.seed, budget.trials};
    if (!budget.only_first && strategy != "exhaustive" && strategy != "random") {
      search.priors = gather_priors(state_, instance_, trials_.stored());
    }
    loop.start(make_strategy(budget.only_first ? "exhaustive" : strategy, domain, search),
               std::move(first));
    while (loop.has_work()) {
      if (const ProblemTrials::Entry* entry =
              loop.step([this](const Screened& each) { pass_on(each); })) {
        list(*entry);
        strike(state_, *entry);
      }
      report(Progress::Phase::searching, loop.planned(), loop.fraction(), loop.seconds_left());
    }
    if (loop.gave_up()) {
      options_.notice(fmt::format("stopped after {}: all fail to compile in the same way",
                                  plural(result_.trials.size(), "variant")));
    }
  }

  void pass_on(const Screened& screened) {
    for (const std::string& text : screened.notices) state_.say_once(options_.notice, text);
    for (const std::string& text : screened.warnings) state_.say_once(options_.warning, text);
  }

  /// Takes up the stored trials. Returns those that deserve another try.
  std::vector<Point> resume(ScreeningLoop& loop, const Domain& searched) {
    std::vector<Point> again;
    for (TrialGroup::Index index = 0; index < trials_.stored().size(); ++index) {
      const Configuration parameters = trials_.stored().parameters(index);
      const TrialGroup::Brief& brief = trials_.stored().brief(index);
      std::optional<Point> point = domain_->locate(parameters);
      const bool holds =
          point && is_spelt_as(*point, parameters) && !may_compile_with_nvcc(brief, parameters);
      const ProblemTrials::Entry* entry = holds ? trials_.resume(index) : nullptr;
      if (point && &searched != domain_.get()) point = searched.locate(parameters);
      if (!point || (options_.fresh && !state_.has_measured(trials_.stored(), index))) continue;
      if (entry == nullptr) {
        again.push_back(std::move(*point));
      } else {
        loop.resume(std::move(*point), brief);
        if (!state_.has_measured(trials_.stored(), index)) state_.resumed_seconds += brief.seconds;
        list(*entry);
      }
    }
    return again;
  }

  /// A baseline that NVRTC once failed on is tried again, since nvcc may be at hand by now.
  bool may_compile_with_nvcc(const TrialGroup::Brief& trial,
                             const Configuration& parameters) const {
    return trial.status == Status::compile_error && instance_.may_turn_to_nvcc() &&
           parameters == instance_.baseline();
  }

  bool is_spelt_as(const Point& point, const Configuration& stored) const {
    const std::vector<Axis>& axes = domain_->axes();
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const Value* value = stored.find(axes[i].name);
      if (value && value->is_real() != axes[i].values[point[i]].is_real()) return false;
    }
    return true;
  }

  static TrialResult as_result(const ProblemTrials::Entry& entry) {
    Trial trial = entry.trial();
    return {std::move(trial.parameters), std::move(trial.outcome), entry.resumed};
  }

  void list(const ProblemTrials::Entry& entry) {
    listed_.push_back(entry);
    if (entry.resumed && entry.ok() && !options_.list_stored && !plan_.screen_only) {
      ++result_.unlisted_trials;
    } else {
      result_.trials.push_back(as_result(entry));
    }
    if (entry.ok() && (!result_.best || entry.time_us() < result_.best->outcome.timing->time_us)) {
      result_.best = as_result(entry);
    }
  }

  void report(Progress::Phase phase, std::optional<std::uint64_t> planned, double fraction,
              std::optional<double> seconds_left) const {
    if (state_.executor.seconds_waited() > 2) {
      state_.say_once(options_.notice,
                      "another run is using the GPU, so this one waits its turn. That does not "
                      "count towards the budget");
    }
    Progress progress{phase,    state_.problem_index, state_.problem_count, result_, planned,
                      fraction, seconds_left};
    if (plan_.restate_progress) plan_.restate_progress(progress);
    if (!options_.progress(progress)) throw Interrupted{};
  }

  FinalRound await(Order order) {
    held_round_ = true;
    state_.executor.submit(std::move(order));
    while (true) {
      report(Progress::Phase::final_round, result_.trial_count(), 1, std::nullopt);
      // Trials that a time budget cut off may still come in.
      std::optional<Event> event = state_.executor.wait(100ms);
      if (event && std::holds_alternative<FinalRound>(*event))
        return std::get<FinalRound>(std::move(*event));
    }
  }

  /// Brings the final round's verdicts into what the caller gets.
  void present(const Result& stored) {
    const auto with_journal = [&](const Finalist& finalist) {
      const ProblemTrials::Entry* entry = trials_.find(finalist.parameters);
      TrialResult trial = as_trial(finalist, stored);
      trial.resumed = entry == nullptr || entry->resumed;
      if (entry != nullptr) trial.outcome.measurements.merge(entry->trial().outcome.measurements);
      return trial;
    };
    for (const ProblemTrials::Entry& entry : listed_) {  // the final round may have failed some
      if (result_.unlisted_trials == 0 || entry.ok() || !entry.resumed) continue;
      const Configuration parameters = entry.parameters();
      if (trials_.find(parameters)->resumed) continue;
      result_.trials.push_back(as_result(entry));
      --result_.unlisted_trials;
    }
    for (TrialResult& trial : result_.trials) {
      if (!trial.outcome.timing) continue;
      if (held_round_) trial.outcome = trials_.find(trial.parameters)->trial().outcome;
      for (const Finalist& finalist : stored.ranking) {
        if (finalist.parameters == trial.parameters) trial.outcome = with_journal(finalist).outcome;
      }
    }
    result_.rivals = stored.rivals;
    if (stored.baseline) result_.baseline = with_journal(*stored.baseline);

    result_.best.reset();
    for (const Finalist& finalist : stored.ranking) {
      if (!has_parameters(finalist.parameters, options_.only)) continue;
      if (!result_.best) {
        result_.best = with_journal(finalist);
      } else if (finalist.timing.ties(*result_.best->outcome.timing)) {
        result_.ties.push_back(finalist.parameters);
      }
    }
    if (!result_.best) result_.best = fastest_listed();
    if (!result_.best) return;
    result_.rewrites = describe_rewrites(result_.best->parameters, [&](const Configuration& each) {
      const ProblemTrials::Entry* entry = trials_.find(each);
      return entry && entry->ok() ? std::optional(entry->time_us()) : std::nullopt;
    });
    result_.blind = stored.blind;
    for (const BlindSpot& spot : stored.blind) state_.say_once(options_.warning, spot.describe());
    // Advice is a way of serving too, so it is given only for a finalist, and with its needs.
    const auto best =
        std::ranges::find(stored.ranking, result_.best->parameters, &Finalist::parameters);
    if (best != stored.ranking.end() && !stored.why_withheld(instance_.space()))
      result_.usage = describe_usage(instance_, *best);
  }

  /// The best of this run's own trials, which under --only need not be among the best of all.
  std::optional<TrialResult> fastest_listed() const {
    const ProblemTrials::Entry* best = nullptr;
    for (const ProblemTrials::Entry& entry : listed_) {
      if (!entry.ok() || (best != nullptr && best->time_us() <= entry.time_us())) continue;
      if (has_parameters(entry.parameters(), options_.only)) best = &entry;
    }
    return best ? std::optional(as_result(*best)) : std::nullopt;
  }

  TuningState& state_;
  const ProblemPlan& plan_;
  const TuneOptions& options_;
  const Instance& instance_;
  const std::string compiler_;
  const std::unique_ptr<Domain> domain_;  // all of the problem's, whatever --only says
  ProblemTrials trials_;
  ProblemResult result_;
  std::vector<ProblemTrials::Entry> listed_;  // those that --only lets through
  bool held_round_ = false;
};

}  // namespace

TuningState::TuningState(Executor& on, std::shared_ptr<const Bundle> tuned,
                         const TuneOptions& asked, ProblemData* own_data)
    : executor(on),
      bundle(std::move(tuned)),
      options(asked),
      data(own_data),
      cache(writable_cache(options.cache_dir)),
      winners(cache, on.capability().device, bundle->space, options.warning),
      log(journal_path(cache, on.capability().device, bundle->space.name), options.warning),
      journal(journal_path(cache, on.capability().device, bundle->space.name)) {
  winners.claim_for(source_fingerprint(*bundle));
}

std::optional<std::string> too_large_for_host(const Instance& instance) {
  constexpr std::uint64_t most = 128 << 20;
  if (!instance.device().is_host()) return std::nullopt;
  const std::uint64_t bytes = instance.buffer_bytes();
  if (bytes <= most) return std::nullopt;
  return fmt::format("its buffers take {} of memory, and the CPU takes on at most {}",
                     format_bytes(bytes), format_bytes(most));
}

ProblemResult tune_problem(TuningState& state, const Problem& problem, const ProblemPlan& plan) {
  const DeviceInfo& device = state.executor.capability().device;
  if (const auto reason = too_large_for_host({state.bundle, problem, device}))
    return {device.name, problem, reason};
  std::optional<Instance> instance;
  try {
    instance.emplace(state.data ? state.data->bundle_for(problem) : state.bundle, problem, device);
    return ProblemRun(state, *instance, plan).run();
  } catch (const Interrupted&) {
    return {.device = device.name, .problem = problem, .interrupted = true};
  } catch (const NeedsNvcc& reason) {
    state.say_once(state.options.notice, reason.what());
    return ProblemRun(state, instance->with_nvcc(), plan).run();
  }
}

}  // namespace varitune
