#include "tuning/problem_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "store/cache.hpp"
#include "store/serialise.hpp"
#include "support/text.hpp"
#include "tuning/final_selection.hpp"
#include "tuning/priors.hpp"

namespace varitune {
namespace {

using namespace std::chrono_literals;

struct Interrupted {};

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

bool contains(const std::vector<Configuration>& all, const Configuration& one) {
  return std::find(all.begin(), all.end(), one) != all.end();
}

bool is_ranked(const Result& result, const Configuration& configuration) {
  return std::ranges::find(result.ranking, configuration, &Finalist::parameters) !=
         result.ranking.end();
}

class ProblemRun {
 public:
  ProblemRun(Workshop& workshop, const Instance& instance)
      : workshop_(workshop),
        options_(workshop.options),
        instance_(instance),
        domain_(make_domain(instance.space(), instance.problem(), instance.device())),
        baseline_(domain_->configuration(domain_->baseline())),
        ledger_(workshop.journal,
                {instance.trial_context(workshop.executor.capability().compiler),
                 source_fingerprint(instance.bundle()), instance.problem()},
                options_.timeout_s),
        result_{.device = instance.device().name,
                .problem = instance.problem(),
                .space_size = domain_->size().count} {}

  ProblemResult run() {
    workshop_.executor.submit(
        Task{instance_.problem(), options_.problems.empty() && workshop_.problem_count > 1});
    try {
      search();
      present(settle());
    } catch (const TooSlowForHost& slow) {
      result_.skipped = slow.what();
    } catch (const Interrupted&) {
      result_.interrupted = true;
      result_.best.reset();
    }
    workshop_.inert.observe(domain_->axes(), ledger_.entries());
    for (const Ledger::Entry& entry : ledger_.entries()) {
      if (!entry.resumed) workshop_.trials.push_back(entry.trial);
    }
    return std::move(result_);
  }

 private:
  void search() {
    const Space& space = instance_.space();
    const std::unique_ptr<Domain> narrowed =
        options_.only.empty()
            ? nullptr
            : make_domain(space, instance_.problem(), instance_.device(), options_.only);
    const Domain& domain = narrowed ? *narrowed : *domain_;
    const std::string strategy =
        options_.strategy.empty() ? space.search.strategy.value_or("auto") : options_.strategy;
    const Budget budget = budget_for(options_, space.search, strategy, domain.size().count);
    ScreeningLoop loop(workshop_.executor, domain, ledger_, budget);
    resume(loop, domain);
    if (!loop.has_work()) return;

    SearchOptions search{options_.seed, budget.trials};
    if (strategy != "exhaustive" && strategy != "random") {
      search.priors = gather_priors(instance_, ledger_.stamp().context, workshop_.trials,
                                    readable_caches(options_.cache_dir, space.folder));
    }
    loop.start(make_strategy(strategy, domain, std::move(search)), {domain.baseline()});
    while (loop.has_work()) {
      if (const Ledger::Entry* entry = loop.step()) list(*entry);
      report(Progress::Phase::searching, loop.planned(), loop.fraction(), loop.seconds_left());
    }
    if (loop.gave_up()) {
      options_.notice(fmt::format("stopped after {}: all fail to compile in the same way",
                                  plural(result_.trials.size(), "variant")));
    }
  }

  void resume(ScreeningLoop& loop, const Domain& searched) {
    for (const Trial& trial : workshop_.trials) {
      if (trial.context != ledger_.stamp().context) continue;
      std::optional<Point> point = domain_->locate(trial.parameters);
      const Ledger::Entry* entry = point ? ledger_.resume(trial) : nullptr;
      if (entry == nullptr || options_.fresh) continue;
      if (&searched != domain_.get()) point = searched.locate(trial.parameters);
      if (!point) continue;
      loop.resume(std::move(*point), trial);
      list(*entry);
    }
  }

  void list(const Ledger::Entry& entry) {
    result_.trials.push_back({entry.trial.parameters, entry.trial.outcome, entry.resumed});
    if (entry.ok() && (!result_.best || entry.time_us() < result_.best->outcome.timing->time_us)) {
      result_.best = result_.trials.back();
    }
  }

  void report(Progress::Phase phase, std::optional<std::uint64_t> planned, double fraction,
              std::optional<double> seconds_left) const {
    const Progress progress{
        phase,       workshop_.problem_index, workshop_.problem_count, result_, planned, fraction,
        seconds_left};
    if (!options_.progress(progress)) throw Interrupted{};
  }

  /// Holds the final round, unless the stored one still stands, and returns what is then stored.
  Result settle() {
    const Space& space = instance_.space();
    result_.stored = winners_path(workshop_.cache, instance_.device(), space.name);
    const std::optional<Winners> winners = read_winners(result_.stored, [](const std::string&) {});
    const Result* earlier = winners ? winners->find(instance_.problem()) : nullptr;
    Result result = earlier && still_stands(*earlier) ? *earlier : judge(earlier);
    result.failed.clear();
    for (const Ledger::Entry& entry : ledger_.entries()) {
      const bool matters = result.ranking.empty() || entry.trial.parameters == baseline_;
      if (matters && !entry.ok()) result.failed.push_back(entry.trial.parameters);
    }
    result.trials = ledger_.entries().size();
    result.space_size = result_.space_size;
    update_winners(workshop_.cache, instance_.device(), space, instance_.problem(),
                   options_.warning, [&](const Result* stored) {
                     if (stored && beats_unseen(*stored, result)) result = *stored;
                     return result;
                   });
    return result;
  }

  /// Whether a stored finalist is of these sources, in this space, and not known to fail.
  bool is_valid(const Result& stored, const Finalist& finalist) const {
    const Ledger::Entry* entry = ledger_.find(finalist.parameters);
    return stored.fingerprint == ledger_.stamp().fingerprint && (entry == nullptr || entry->ok()) &&
           domain_->locate(finalist.parameters);
  }

  /// Whether a final round would only repeat the stored one, with new noise.
  bool still_stands(const Result& stored) const {
    const auto valid = [&](const Finalist& finalist) { return is_valid(stored, finalist); };
    if (options_.sanitize || stored.context != ledger_.stamp().context ||
        !std::ranges::all_of(stored.ranking, valid) ||
        (stored.baseline && stored.baseline->parameters != baseline_)) {
      return false;
    }
    const auto was_known = [&](const Ledger::Entry& entry) {
      return entry.resumed && entry.trial.finished <= stored.finished;
    };
    const auto was_timed = [&](const Configuration& entrant) {
      const Ledger::Entry* entry = ledger_.find(entrant);
      return is_ranked(stored, entrant) && (entry == nullptr || was_known(*entry));
    };
    return (stored.trials == ledger_.entries().size() &&
            std::ranges::all_of(ledger_.entries(), was_known)) ||
           std::ranges::all_of(entrants(&stored), was_timed);
  }

  /// Whether another process has meanwhile stored a better winner, which this one did not time.
  bool beats_unseen(const Result& stored, const Result& ours) const {
    if (stored.context != ours.context || stored.ranking.empty()) return false;
    const Finalist& theirs = stored.ranking.front();
    return is_valid(stored, theirs) && !is_ranked(ours, theirs.parameters) &&
           (ours.ranking.empty() || theirs.timing.time_us < ours.ranking.front().timing.time_us);
  }

  /// The stored winner defends its place in every final round, so a short run cannot lose it.
  std::vector<Configuration> entrants(const Result* earlier) const {
    std::vector<Configuration> entrants = select_finalists(ledger_.entries());
    const auto add = [&](const Configuration& configuration) {
      if (!contains(entrants, configuration)) entrants.push_back(configuration);
    };
    if (earlier && !earlier->ranking.empty() && is_valid(*earlier, earlier->ranking.front())) {
      add(earlier->ranking.front().parameters);
    }
    if (const Ledger::Entry* entry = ledger_.find(baseline_); entry && entry->ok()) add(baseline_);
    if (const std::optional<TrialResult> own = fastest_listed()) add(own->parameters);
    return entrants;
  }

  Result judge(const Result* earlier) {
    Result result{.problem = instance_.problem(),
                  .context = ledger_.stamp().context,
                  .fingerprint = ledger_.stamp().fingerprint,
                  .compiler = workshop_.executor.capability().compiler,
                  .validated = instance_.space().reference.kind != spec::Reference::Kind::none};
    // A finalist that fails makes room for another, so the round is held again.
    while (!hold_round(entrants(earlier), result)) {
    }
    result.finished = milliseconds_now();
    return result;
  }

  /// Fills in the result's ranking, unless a finalist fails.
  bool hold_round(const std::vector<Configuration>& finalists, Result& result) {
    if (finalists.empty()) return true;
    const FinalRound round = await(Final{finalists, options_.sanitize});
    bool all_ok = true;
    for (std::size_t i = 0; i < finalists.size(); ++i) {
      const Outcome& outcome = round.outcomes[i];
      const Ledger::Entry* entry = ledger_.find(finalists[i]);
      if (!outcome.timing) {
        all_ok = false;
        options_.warning(fmt::format("{} failed in the final round ({}): {}", finalists[i].text(),
                                     to_string(outcome.status), outcome.message));
      }
      if (!entry || !outcome.timing)
        ledger_.record(finalists[i], outcome, entry ? entry->trial.seconds : 0);
    }
    if (!all_ok) return false;

    for (std::size_t i = 0; i < finalists.size(); ++i) {
      const Outcome& outcome = round.outcomes[i];
      result.ranking.push_back({finalists[i], rounded(*outcome.timing),
                                rounded(outcome.resources.value_or(Resources{}))});
      if (finalists[i] == baseline_) result.baseline = result.ranking.back();
    }
    std::stable_sort(result.ranking.begin(), result.ranking.end(),
                     [](auto& a, auto& b) { return a.timing.time_us < b.timing.time_us; });
    result.copy_gb_per_s = round.copy_gb_per_s;
    result.warnings = round.warnings;
    for (const std::string& warning : round.warnings)
      options_.warning("while the finalists were timed, " + warning);
    if (!round.sanitizer.empty()) options_.notice(round.sanitizer);
    return true;
  }

  FinalRound await(Final final) {
    workshop_.executor.submit(std::move(final));
    while (true) {
      report(Progress::Phase::final_round, result_.trials.size(), 1, std::nullopt);
      // Trials that a time budget cut off may still come in.
      std::optional<Event> event = workshop_.executor.wait(100ms);
      if (event && std::holds_alternative<FinalRound>(*event))
        return std::get<FinalRound>(std::move(*event));
    }
  }

  /// Brings the final round's verdicts into what the caller gets.
  void present(const Result& stored) {
    const auto as_trial = [&](const Finalist& finalist) {
      const Ledger::Entry* entry = ledger_.find(finalist.parameters);
      return TrialResult{finalist.parameters,
                         {.timing = finalist.timing,
                          .resources = finalist.resources,
                          .validated = stored.validated},
                         entry == nullptr || entry->resumed};
    };
    for (TrialResult& trial : result_.trials) {
      if (!trial.outcome.timing) continue;
      trial.outcome = ledger_.find(trial.parameters)->trial.outcome;
      for (const Finalist& finalist : stored.ranking) {
        if (finalist.parameters == trial.parameters) trial.outcome = as_trial(finalist).outcome;
      }
    }
    if (stored.baseline) result_.baseline = as_trial(*stored.baseline);

    const auto is_asked_for = [&](const Configuration& configuration) {
      return std::all_of(options_.only.begin(), options_.only.end(), [&](const auto& only) {
        return configuration.at(only.first) == only.second;
      });
    };
    result_.best.reset();
    for (const Finalist& finalist : stored.ranking) {
      if (!is_asked_for(finalist.parameters)) continue;
      if (!result_.best) {
        result_.best = as_trial(finalist);
      } else if (finalist.timing.ties(*result_.best->outcome.timing)) {
        result_.ties.push_back(finalist.parameters);
      }
    }
    if (!result_.best) result_.best = fastest_listed();
  }

  /// The best of this run's own trials, which under --only need not be among the best of all.
  std::optional<TrialResult> fastest_listed() const {
    const Ledger::Entry* best = nullptr;
    for (const TrialResult& trial : result_.trials) {
      const Ledger::Entry* entry = ledger_.find(trial.parameters);
      if (entry->ok() && (best == nullptr || entry->time_us() < best->time_us())) best = entry;
    }
    if (best == nullptr) return std::nullopt;
    return TrialResult{best->trial.parameters, best->trial.outcome, best->resumed};
  }

  Workshop& workshop_;
  const TuneOptions& options_;
  const Instance& instance_;
  const std::unique_ptr<Domain> domain_;  // all of the problem's, whatever --only says
  const Configuration baseline_;
  Ledger ledger_;
  ProblemResult result_;
};

}  // namespace

ProblemResult tune_problem(Workshop& workshop, const Instance& instance) {
  return ProblemRun(workshop, instance).run();
}

}  // namespace varitune
