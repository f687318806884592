#include "tune/loop/problem_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/lookup/choose.hpp"
#include "core/space/automatic.hpp"
#include "core/store/serialise.hpp"
#include "tune/loop/relatives.hpp"
#include "tune/needs/needs_finder.hpp"

namespace varitune {
namespace {

bool contains(const std::vector<Configuration>& all, const Configuration& one) {
  return std::find(all.begin(), all.end(), one) != all.end();
}

/// Those that were ok and have no rewrites, the fastest first.
std::vector<const ProblemTrials::Entry*> rank_trials(const ProblemTrials& trials) {
  constexpr std::size_t most = 4096;
  std::vector<std::pair<double, const ProblemTrials::Entry*>> timed;
  for (const ProblemTrials::Entry& entry : trials.entries()) {
    if (entry.ok() && !entry.rewritten) timed.emplace_back(entry.time_us(), &entry);
  }
  std::vector<const ProblemTrials::Entry*> ranked(std::min(most, timed.size()));
  std::ranges::partial_sort(timed, timed.begin() + std::ssize(ranked));
  for (std::size_t i = 0; i < ranked.size(); ++i) ranked[i] = timed[i].second;
  return ranked;
}

/// The configurations that screening cannot rule out, fastest first: those near the best, and
/// enough others for a lookup to have runners-up.
std::vector<Configuration> select_finalists(const ProblemTrials& trials) {
  constexpr std::size_t fewest = 4, most = 8;
  constexpr double near = 1.15;

  // Variants with the same code share one measurement, and must not crowd the others out.
  const auto twins = [&](const ProblemTrials::Entry& a, const ProblemTrials::Entry& b) {
    const Timing &x = a.brief().timing, &y = b.brief().timing;
    if (!trials.code(a).empty() && !trials.code(b).empty()) return trials.code(a) == trials.code(b);
    return x.time_us == y.time_us && x.spread_us == y.spread_us && x.spread_us > 0;
  };
  const std::vector<const ProblemTrials::Entry*> ranked = rank_trials(trials);
  std::vector<const ProblemTrials::Entry*> chosen;
  std::vector<Configuration> finalists;
  for (const ProblemTrials::Entry* entry : ranked) {
    const bool is_near = entry->time_us() <= near * ranked.front()->time_us();
    if (chosen.size() >= (is_near ? most : fewest)) break;
    if (std::ranges::any_of(chosen, [&](auto* other) { return twins(*entry, *other); })) continue;
    chosen.push_back(entry);
    finalists.push_back(entry->parameters());
  }
  return finalists;
}

/// The best two rewritten variants, and the best that does without each need, which serves where
/// that need fails.
std::vector<Configuration> select_rewritten(const ProblemTrials& trials) {
  std::vector<std::pair<double, Configuration>> ranked;
  for (const ProblemTrials::Entry& entry : trials.entries()) {
    if (!entry.ok() || !entry.rewritten) continue;
    Configuration parameters = entry.parameters();
    const ProblemTrials::Entry* original = trials.find(own_parameters(parameters));
    const double time_us = entry.time_us() * handicap_of(parameters);
    if (original && original->ok() && time_us < original->time_us())
      ranked.emplace_back(time_us, std::move(parameters));
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& each) { return each.first; });
  std::vector<Configuration> chosen;
  using Needed = std::initializer_list<int Rewrites::*>;
  const auto add_best_without = [&](Needed needs, std::size_t count = 1) {
    for (const auto& each : ranked) {
      const auto has = [&](int Rewrites::*need) { return has_rewrite(each.second, need); };
      if (std::ranges::any_of(needs, has)) continue;
      if (!contains(chosen, each.second)) chosen.push_back(each.second);
      if (--count == 0) break;
    }
  };
  add_best_without({}, 2);
  add_best_without({&Rewrites::constants});
  add_best_without({&Rewrites::restricted});
  add_best_without({&Rewrites::constants, &Rewrites::restricted, &Rewrites::alignment});
  return chosen;
}

/// The first few, and as many from all over the rest, where the plainer forms of a kernel are.
std::vector<Configuration> thinned_out(const std::vector<Configuration>& all) {
  constexpr std::size_t few = 20;
  if (all.size() <= 2 * few) return all;
  std::vector<Configuration> some(all.begin(), all.begin() + few);
  for (std::size_t i = 0; i < few; ++i) some.push_back(all[few + i * (all.size() - few) / few]);
  return some;
}

class WinnerSelector {
 public:
  explicit WinnerSelector(const FinalRoundInput& input) : input_(input) {}

  Result select_winner() {
    const Result* found = state_.winners.find(instance_.problem());
    const std::optional<Result> earlier = found ? std::optional(*found) : std::nullopt;
    Result result =
        earlier && still_stands(*earlier) ? *earlier : judge(earlier ? &*earlier : nullptr);
    if (add_needs(result) && result.blind.empty() && invite_least_needy(result)) {
      result = judge(earlier ? &*earlier : nullptr);
      add_needs(result);
    }
    result.origin = instance_.bundle().given.origin;
    result.failed.clear();
    result.incorrect = trials_.failures().configurations();
    const ProblemTrials::Entry* const baseline = trials_.find(baseline_);
    for (const ProblemTrials::Entry& entry : trials_.entries()) {
      if (!entry.ok() && (result.ranking.empty() || &entry == baseline))
        result.failed.push_back(entry.parameters());
    }
    result.trials = trials_.entries().size();
    result.space_size = domain_.size().count;
    state_.winners.update(instance_.problem(), [&](const Result* stored) {
      if (stored && (beats_unseen(*stored, result) || had_no_chance(*stored))) result = *stored;
      for (const Configuration& wrong : trials_.failures().configurations()) {
        if (result.ranks(wrong) || !result.lists_as_incorrect(wrong))
          result.strike(wrong, /*is_incorrect=*/true);
      }
      return result;
    });
    return result;
  }

 private:
  /// Finds what each finalist needs, unless that is known or nothing could show it.
  bool add_needs(Result& result) {
    const auto is_known = [](const Finalist& each) { return each.needs.probed; };
    if (!result.validated || std::ranges::all_of(result.ranking, is_known)) return false;
    std::vector<Configuration> ranked;
    for (const Finalist& each : result.ranking) {
      if (!has_rewrite(each.parameters, &Rewrites::constants)) ranked.push_back(each.parameters);
    }
    if (!needs_)
      needs_ = std::make_unique<NeedsFinder>(instance_, ranked, state_.data, input_.hold);
    const std::vector<Needs> needs = needs_->find(ranked);
    const auto found_for = [&](const Configuration& variant) {
      const auto place = std::ranges::find(ranked, variant);
      return place == ranked.end() ? Needs{} : needs[place - ranked.begin()];
    };
    for (Finalist& each : result.ranking) {
      const Needs found = found_for(each.parameters);
      Needs& own = each.needs;  // the final round has found the rest
      std::tie(own.probed, own.sizes, own.aligned, own.checked_product) =
          std::tie(found.probed, found.sizes, found.aligned, found.checked_product);
      if (!is_rewritten(each.parameters)) continue;
      own.aligned = found_for(own_parameters(each.parameters)).aligned;
      add_assumed(own, instance_.variant(each.parameters).assumed, instance_.problem());
    }
    return true;
  }

  /// Where the finalists need something, other problems would be left to a slow variant or to none.
  /// So the fastest that needs nothing of sizes joins them, and the fastest that needs nothing at
  /// all.
  bool invite_least_needy(const Result& result) {
    constexpr double worth_a_round = 1.03;
    const std::size_t before = guests_.size();
    for (const bool of_pointers : {false, true}) {
      const auto fallback = std::ranges::find_if(result.ranking, [&](const Finalist& each) {
        return !is_rewritten(each.parameters) && needs_->takes_any_size(each.parameters) &&
               !(of_pointers && each.needs.aligned);
      });
      std::vector<Configuration> faster;
      for (const ProblemTrials::Entry* entry : rank_trials(trials_)) {
        const bool is_no_gain = fallback != result.ranking.end() &&
                                worth_a_round * entry->time_us() > fallback->timing.time_us;
        if (fallback == result.ranking.begin() || is_no_gain) break;
        if (!result.ranks(entry->parameters())) faster.push_back(entry->parameters());
      }
      const std::optional<Configuration> found =
          needs_->first_without_needs(thinned_out(faster), of_pointers);
      if (found && !contains(guests_, *found)) guests_.push_back(*found);
    }
    return guests_.size() > before;
  }

  /// Whether a stored finalist is of these sources, in this space, and not known to fail.
  bool is_valid(const Result& stored, const Finalist& finalist) const {
    const ProblemTrials::Entry* entry = trials_.find(finalist.parameters);
    const Configuration original = own_parameters(finalist.parameters);
    if (is_rewritten(finalist.parameters) && !is_valid(stored, {original})) return false;
    return stored.fingerprint == trials_.stamp().fingerprint && (entry == nullptr || entry->ok()) &&
           !trials_.failures().find(finalist.parameters) && domain_.locate(original) &&
           (!is_rewritten(finalist.parameters) || !misfits(instance_, finalist.parameters));
  }

  /// Whether a final round would only repeat the stored one, with new noise.
  bool still_stands(const Result& stored) const {
    const auto valid = [&](const Finalist& finalist) { return is_valid(stored, finalist); };
    const auto is_left_out = [&](const Configuration& guest) {
      const ProblemTrials::Entry* entry = trials_.find(guest);
      return entry && entry->ok() && !stored.ranks(guest) && stored.blind.empty();
    };
    const bool timed_otherwise =
        !stored.ranking.empty() &&
        stored.ranking.front().timing.sustained_s != instance_.space().sustained_s;
    if (options_.sanitize || (stored.validated && stored.check_level < check_level(options_)) ||
        stored.context != trials_.stamp().context || stored.check != trials_.stamp().check ||
        !stored.warnings.empty() || timed_otherwise ||
        !std::ranges::all_of(stored.ranking, valid) ||
        (stored.baseline && stored.baseline->parameters != baseline_) ||
        std::ranges::any_of(guests_, is_left_out) ||
        // Another check has struck a finalist that passes this one.
        std::ranges::any_of(stored.failed, is_left_out)) {
      return false;
    }
    const auto was_known = [&](const ProblemTrials::Entry& entry) {
      return entry.resumed && entry.brief().finished <= stored.finished;
    };
    const auto was_timed = [&](const Configuration& finalist) {
      const ProblemTrials::Entry* entry = trials_.find(finalist);
      return stored.ranks(finalist) && (entry == nullptr || was_known(*entry));
    };
    return (stored.trials == trials_.entries().size() &&
            std::ranges::all_of(trials_.entries(), was_known)) ||
           std::ranges::all_of(finalists(&stored), was_timed);
  }

  /// Whether another process has meanwhile stored a better winner, which this one did not time.
  bool beats_unseen(const Result& stored, const Result& ours) const {
    if (stored.context != ours.context || stored.ranking.empty()) return false;
    const Finalist& theirs = stored.ranking.front();
    return is_valid(stored, theirs) && !ours.ranks(theirs.parameters) &&
           (ours.ranking.empty() || theirs.timing.time_us < ours.ranking.front().timing.time_us);
  }

  /// Whether the stored winner failed only for want of memory, or of a timeout as long as it needs.
  bool had_no_chance(const Result& stored) const {
    if (stored.context != trials_.stamp().context || stored.ranking.empty()) return false;
    const Finalist& winner = stored.ranking.front();
    const ProblemTrials::Entry* entry = trials_.find(winner.parameters);
    if (entry == nullptr) return false;
    const Trial trial = entry->trial();
    const bool rushed = trial.outcome.status == Status::timeout &&
                        1e6 * trial.timeout_s < 2 * winner.timing.time_us;
    return trial.outcome.retry || rushed;
  }

  /// All are loaded together, so where their scratch is large, just the fastest take part. Room is
  /// left for the baseline and the stored winner.
  void keep_within_memory(std::vector<Configuration>& finalists) const {
    const auto has_scratch = [](const spec::Argument& each) {
      return each.has_role(Role::scratch);
    };
    const double memory = instance_.device().memory_bytes;
    if (memory == 0 || std::ranges::none_of(instance_.space().arguments, has_scratch)) return;
    double taken = 0;
    for (std::size_t i = 0; i < finalists.size(); ++i) {
      for (const Argument& argument : instance_.variant(finalists[i]).arguments) {
        if (argument.present && argument.has_role(Role::scratch))
          taken += argument.buffer().bytes();
      }
      if (i > 0 && taken > memory / 3) finalists.resize(i);
    }
  }

  /// The stored winner defends its place in every final round, so a short run cannot lose it.
  /// Finalists that were imported, or had a lesser check, all take part.
  std::vector<Configuration> finalists(const Result* earlier) const {
    std::vector<Configuration> finalists = select_finalists(trials_);
    // A rewritten variant comes with its original, whose bits it is held to.
    const auto add = [&](const Configuration& configuration) {
      for (const Configuration& each : {configuration, own_parameters(configuration)}) {
        if (!contains(finalists, each)) finalists.push_back(each);
      }
    };
    keep_within_memory(finalists);
    std::ranges::for_each(select_rewritten(trials_), add);
    for (const Finalist& stored : earlier ? earlier->ranking : std::vector<Finalist>{}) {
      if (is_valid(*earlier, stored))
        add(with_rewrites(domain_.configuration(*domain_.locate(own_parameters(stored.parameters))),
                          rewrites_in(stored.parameters)));
      if (earlier->check_level != CheckLevel::own_problem && !is_rewritten(stored.parameters))
        break;
    }
    std::vector<Configuration> guests = guests_;
    guests.insert(guests.begin(), baseline_);
    for (const Configuration& guest : guests) {
      if (const ProblemTrials::Entry* entry = trials_.find(guest); entry && entry->ok()) add(guest);
    }
    return finalists;
  }

  /// A rule has variants for the other sizes already.
  std::vector<Configuration> with_relatives(std::vector<Configuration> finalists) const {
    if (state_.in_range) return finalists;
    const std::unique_ptr<Domain> narrowed =
        options_.only.empty() ? nullptr
                              : make_domain(instance_.space(), instance_.problem(),
                                            instance_.device(), options_.only);
    std::vector<Configuration> all = finalists;
    for (Configuration& relative : select_relatives(instance_, narrowed ? *narrowed : domain_,
                                                    trials_, rank_trials(trials_))) {
      if (!contains(all, relative)) all.push_back(std::move(relative));
    }
    keep_within_memory(all);
    return all.size() > finalists.size() ? all : finalists;
  }

  Result judge(const Result* earlier) {
    Result result{.problem = instance_.problem(),
                  .context = trials_.stamp().context,
                  .fingerprint = trials_.stamp().fingerprint,
                  .compiler = input_.compiler,
                  .validated = instance_.space().reference.kind != spec::Reference::Kind::none,
                  .check = trials_.stamp().check,
                  .check_level = check_level(options_)};
    // A finalist that fails makes room for another, so the round is held again.
    while (!hold_round(with_relatives(finalists(earlier)), result)) {
    }
    result.sanitized |= earlier && earlier->sanitized && earlier->context == result.context &&
                        !result.ranking.empty() && !earlier->ranking.empty() &&
                        earlier->ranking.front().parameters == result.ranking.front().parameters;
    result.finished = milliseconds_now();
    return result;
  }

  /// Fills in the result's ranking, unless a finalist fails.
  bool hold_round(const std::vector<Configuration>& finalists, Result& result) {
    if (finalists.empty()) return true;
    Final final{finalists, options_.sanitize, !options_.no_sanitize};
    if (result.validated && !needs_) final.upcoming = first_probes_to_compile(instance_, finalists);
    const FinalRound round = input_.hold(std::move(final));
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
      const double seconds = entry ? entry->brief().seconds : 0;
      strike(state_, trials_.record(finalists[i], outcome, seconds));
    }
    if (!all_ok) return false;

    for (std::size_t i = 0; i < finalists.size(); ++i) {
      const Outcome& outcome = round.outcomes[i];
      result.ranking.push_back(
          {finalists[i], rounded(*outcome.timing), rounded(outcome.resources.value_or(Resources{})),
           outcome.measurements, i < round.needs.size() ? round.needs[i] : Needs{}});
      result.ranking.back().needs.probed = false;
      if (finalists[i] == baseline_) result.baseline = result.ranking.back();
    }
    rank_by_time(result.ranking);
    result.copy_gb_per_s = round.copy_gb_per_s;
    result.warnings = round.warnings;
    result.blind = round.blind;
    // A blind check cannot tell right variants from wrong ones, so only the baseline stays.
    if (!result.blind.empty() && result.baseline) result.ranking = {*result.baseline};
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
  std::vector<Configuration> guests_ = input_.guests;
  std::unique_ptr<NeedsFinder> needs_;  // once there are finalists
};

}  // namespace

void add_assumed(Needs& needs, const Assumed& assumed, const Problem& problem) {
  for (const auto& [name, value] : assumed.scalars) needs.scalars.set(name, value);
  if (assumed.separate) needs.in_place.clear();
  needs.aligned |= assumed.aligned;
  if (!assumed.problem) return;
  needs.probed = true;
  for (const auto& [name, value] : problem) {
    if (value.is_string()) continue;
    Needs::Size& size = needs.sizes.emplace_back(Needs::Size{.name = name, .checked_multiple = 0});
    if (std::holds_alternative<std::int64_t>(value.storage()))
      size.least = size.most = value.as_int();
  }
}

void rank_by_time(std::vector<Finalist>& finalists) {
  std::ranges::stable_sort(finalists, {}, [](const Finalist& each) {
    return each.timing.time_us * handicap_of(each.parameters);
  });
}

void strike(TuningState& state, const ProblemTrials::Entry& entry) {
  if (entry.ok() || entry.brief().status == Status::timeout || entry.brief().retry) return;
  state.winners.strike(entry.trial());
}

CheckLevel check_level(const TuneOptions& options) {
  return options.no_sanitize ? CheckLevel::hard_inputs : CheckLevel::hazards;
}

TrialResult as_trial(const Finalist& finalist, const Result& stored) {
  return {finalist.parameters,
          {.timing = finalist.timing,
           .resources = finalist.resources,
           .validated = stored.validated,
           .measurements = finalist.measurements}};
}

Result select_winner(const FinalRoundInput& input) { return WinnerSelector(input).select_winner(); }

}  // namespace varitune
