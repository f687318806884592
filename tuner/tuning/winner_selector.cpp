#include "tuning/problem_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "store/serialise.hpp"

namespace varitune {
namespace {

bool contains(const std::vector<Configuration>& all, const Configuration& one) {
  return std::find(all.begin(), all.end(), one) != all.end();
}

bool is_ranked(const Result& result, const Configuration& configuration) {
  return std::ranges::find(result.ranking, configuration, &Finalist::parameters) !=
         result.ranking.end();
}

/// The configurations that screening cannot rule out, fastest first: those near the best, and
/// enough others for a lookup to have runners-up.
std::vector<Configuration> select_finalists(const std::vector<ProblemTrials::Entry>& entries) {
  constexpr std::size_t fewest = 4, most = 8;
  constexpr double near = 1.15;

  std::vector<const ProblemTrials::Entry*> ranked;
  for (const ProblemTrials::Entry& entry : entries) {
    if (entry.ok()) ranked.push_back(&entry);
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](auto* a, auto* b) { return a->time_us() < b->time_us(); });

  // Variants with the same code share one measurement, and must not crowd the others out.
  const auto twins = [](const ProblemTrials::Entry& a, const ProblemTrials::Entry& b) {
    const Timing& x = *a.trial.outcome.timing;
    const Timing& y = *b.trial.outcome.timing;
    if (!a.code.empty() && !b.code.empty()) return a.code == b.code;
    return x.time_us == y.time_us && x.spread_us == y.spread_us && x.spread_us > 0;
  };
  std::vector<const ProblemTrials::Entry*> chosen;
  std::vector<Configuration> finalists;
  for (const ProblemTrials::Entry* entry : ranked) {
    const bool is_near = entry->time_us() <= near * ranked.front()->time_us();
    if (chosen.size() >= (is_near ? most : fewest)) break;
    if (std::any_of(chosen.begin(), chosen.end(),
                    [&](auto* other) { return twins(*entry, *other); }))
      continue;
    chosen.push_back(entry);
    finalists.push_back(entry->trial.parameters);
  }
  return finalists;
}

class WinnerSelector {
 public:
  explicit WinnerSelector(const FinalRoundInput& input) : input_(input) {}

  Result select_winner() {
    const Space& space = instance_.space();
    const Path path = winners_path(state_.cache, instance_.device(), space.name);
    const std::optional<Winners> winners = read_winners(path, [](const std::string&) {});
    const Result* earlier = winners ? winners->find(instance_.problem()) : nullptr;
    Result result = earlier && still_stands(*earlier) ? *earlier : judge(earlier);
    result.origin = instance_.bundle().given.origin;
    result.failed.clear();
    result.incorrect = trials_.incorrect();
    for (const ProblemTrials::Entry& entry : trials_.entries()) {
      const bool matters = result.ranking.empty() || entry.trial.parameters == baseline_;
      if (matters && !entry.ok()) result.failed.push_back(entry.trial.parameters);
    }
    result.trials = trials_.entries().size();
    result.space_size = domain_.size().count;
    update_winners(state_.cache, instance_.device(), space, instance_.problem(), options_.warning,
                   [&](const Result* stored) {
                     if (stored && (beats_unseen(*stored, result) || had_no_chance(*stored))) {
                       result = *stored;
                     }
                     for (const Configuration& wrong : trials_.incorrect()) {
                       if (is_ranked(result, wrong) || !contains(result.incorrect, wrong))
                         result.strike(wrong, /*is_incorrect=*/true);
                     }
                     return result;
                   });
    return result;
  }

 private:
  /// Whether a stored finalist is of these sources, in this space, and not known to fail.
  bool is_valid(const Result& stored, const Finalist& finalist) const {
    const ProblemTrials::Entry* entry = trials_.find(finalist.parameters);
    return stored.fingerprint == trials_.stamp().fingerprint && (entry == nullptr || entry->ok()) &&
           !trials_.is_convicted(finalist.parameters) && domain_.locate(finalist.parameters);
  }

  /// Whether a final round would only repeat the stored one, with new noise.
  bool still_stands(const Result& stored) const {
    const auto valid = [&](const Finalist& finalist) { return is_valid(stored, finalist); };
    const bool timed_otherwise =
        !stored.ranking.empty() &&
        stored.ranking.front().timing.sustained_s != instance_.space().sustained_s;
    if (options_.sanitize || stored.context != trials_.stamp().context ||
        stored.check != trials_.stamp().check || !stored.warnings.empty() || timed_otherwise ||
        !std::ranges::all_of(stored.ranking, valid) ||
        (stored.baseline && stored.baseline->parameters != baseline_) ||
        (!options_.only.empty() && input_.favourite && !is_ranked(stored, *input_.favourite))) {
      return false;
    }
    const auto was_known = [&](const ProblemTrials::Entry& entry) {
      return entry.resumed && entry.trial.finished <= stored.finished;
    };
    const auto was_timed = [&](const Configuration& finalist) {
      const ProblemTrials::Entry* entry = trials_.find(finalist);
      return is_ranked(stored, finalist) && (entry == nullptr || was_known(*entry));
    };
    return (stored.trials == trials_.entries().size() &&
            std::ranges::all_of(trials_.entries(), was_known)) ||
           std::ranges::all_of(finalists(&stored), was_timed);
  }

  /// Whether another process has meanwhile stored a better winner, which this one did not time.
  bool beats_unseen(const Result& stored, const Result& ours) const {
    if (stored.context != ours.context || stored.ranking.empty()) return false;
    const Finalist& theirs = stored.ranking.front();
    return is_valid(stored, theirs) && !is_ranked(ours, theirs.parameters) &&
           (ours.ranking.empty() || theirs.timing.time_us < ours.ranking.front().timing.time_us);
  }

  /// Whether the stored winner failed only for want of memory, or of a timeout as long as it needs.
  bool had_no_chance(const Result& stored) const {
    if (stored.context != trials_.stamp().context || stored.ranking.empty()) return false;
    const Finalist& winner = stored.ranking.front();
    const ProblemTrials::Entry* entry = trials_.find(winner.parameters);
    if (entry == nullptr) return false;
    const Trial& trial = entry->trial;
    const bool rushed = trial.outcome.status == Status::timeout &&
                        1e6 * trial.timeout_s < 2 * winner.timing.time_us;
    return trial.outcome.retry || rushed;
  }

  /// The stored winner defends its place in every final round, so a short run cannot lose it.
  std::vector<Configuration> finalists(const Result* earlier) const {
    std::vector<Configuration> finalists = select_finalists(trials_.entries());
    const auto add = [&](const Configuration& configuration) {
      if (!contains(finalists, configuration)) finalists.push_back(configuration);
    };
    if (earlier && !earlier->ranking.empty() && is_valid(*earlier, earlier->ranking.front())) {
      add(domain_.configuration(*domain_.locate(earlier->ranking.front().parameters)));
    }
    for (const Configuration& guest : {baseline_, input_.favourite.value_or(baseline_)}) {
      if (const ProblemTrials::Entry* entry = trials_.find(guest); entry && entry->ok()) add(guest);
    }
    return finalists;
  }

  Result judge(const Result* earlier) {
    Result result{.problem = instance_.problem(),
                  .context = trials_.stamp().context,
                  .fingerprint = trials_.stamp().fingerprint,
                  .compiler = input_.compiler,
                  .validated = instance_.space().reference.kind != spec::Reference::Kind::none,
                  .check = trials_.stamp().check};
    // A finalist that fails makes room for another, so the round is held again.
    while (!hold_round(finalists(earlier), result)) {
    }
    result.finished = milliseconds_now();
    return result;
  }

  /// Fills in the result's ranking, unless a finalist fails.
  bool hold_round(const std::vector<Configuration>& finalists, Result& result) {
    if (finalists.empty()) return true;
    const FinalRound round = input_.hold(Final{finalists, options_.sanitize});
    bool all_ok = true;
    for (std::size_t i = 0; i < finalists.size(); ++i) {
      const Outcome& outcome = round.outcomes[i];
      const ProblemTrials::Entry* entry = trials_.find(finalists[i]);
      if (!outcome.timing) {
        all_ok = false;
        options_.warning(fmt::format("{} failed in the final round ({}): {}", finalists[i].text(),
                                     to_string(outcome.status), outcome.message));
      }
      if (entry && outcome.timing) continue;
      const double seconds = entry ? entry->trial.seconds : 0;
      strike(state_, instance_, trials_.record(finalists[i], outcome, seconds).trial);
    }
    if (!all_ok) return false;

    for (std::size_t i = 0; i < finalists.size(); ++i) {
      const Outcome& outcome = round.outcomes[i];
      result.ranking.push_back({finalists[i], rounded(*outcome.timing),
                                rounded(outcome.resources.value_or(Resources{})),
                                outcome.measurements});
      if (finalists[i] == baseline_) result.baseline = result.ranking.back();
    }
    std::stable_sort(result.ranking.begin(), result.ranking.end(),
                     [](auto& a, auto& b) { return a.timing.time_us < b.timing.time_us; });
    result.copy_gb_per_s = round.copy_gb_per_s;
    result.warnings = round.warnings;
    result.blind = round.blind;
    result.sanitized = round.sanitized;
    for (const std::string& warning : round.warnings)
      options_.warning("while the finalists were timed, " + warning);
    if (!round.sanitizer.empty()) options_.notice(round.sanitizer);
    return true;
  }

  const FinalRoundInput& input_;
  TuningState& state_ = input_.state;
  const TuneOptions& options_ = state_.options;
  const Instance& instance_ = input_.instance;
  const Domain& domain_ = input_.domain;
  ProblemTrials& trials_ = input_.trials;
  const Configuration baseline_ = domain_.configuration(domain_.baseline());
};

}  // namespace

void strike(const TuningState& state, const Instance& instance, const Trial& trial) {
  const Outcome& outcome = trial.outcome;
  if (outcome.status == Status::ok || outcome.status == Status::timeout || outcome.retry) return;
  strike_stored(state.cache, instance.device(), instance.space().name, trial);
}

Result select_winner(const FinalRoundInput& input) { return WinnerSelector(input).select_winner(); }

}  // namespace varitune
