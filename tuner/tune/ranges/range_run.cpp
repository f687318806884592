// Tuning a range. Some sizes get a search, which finds the contenders and keeps the stated share
// honest. Many more get just those contenders, which is what teaches the rule where each one wins.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/store/serialise.hpp"
#include "core/support/hash.hpp"
#include "core/support/text.hpp"
#include "tune/loop/usage.hpp"
#include "tune/ranges/contenders.hpp"
#include "tune/ranges/learning.hpp"
#include "tune/ranges/range_run.hpp"

namespace varitune {
namespace {

Budget range_budget(const TuneOptions& options, const spec::Search& asked) {
  constexpr double default_seconds = 60;
  if (options.trials || options.seconds) return {options.trials, options.seconds};
  return asked.trials || asked.seconds ? Budget{asked.trials, asked.seconds}
                                       : Budget{{}, default_seconds};
}

class RangeRun {
 public:
  RangeRun(TuningState& state, const ProblemRange& range) : state_(state), range_(range) {
    state_.in_range = true;
  }
  RangeRun(const RangeRun&) = delete;
  ~RangeRun() { state_.in_range = false; }

  ProblemResult run() {
    try {
      const std::optional<Rule> stored = current_rule();
      recall_failures();
      if (stored && stored->request == request()) {
        if (auto result = keep(*stored)) return std::move(*result);
      }
      if (stored && !options_.fresh) {
        for (const Configuration& wrong : stored->result.incorrect) bar_earlier(wrong);
      }
      sample();
      // A variant that fails a last check is barred, and the rule is learnt again without it.
      while (std::optional<Rule> rule =
                 learn_rule(space_, device_, range_, samples_, options_.variants)) {
        if (stored && knows_more(*stored, *rule)) {
          store_failures();
          if (auto result = keep(*stored)) {
            options_.notice(
                fmt::format("the stored rule stays, since it knows {} and this run only {}. "
                            "--fresh replaces it",
                            plural(stored->sizes, "size"), rule->sizes));
            return std::move(*result);
          }
        }
        if (!pass_at_hard_sizes(*rule)) continue;
        std::optional<ProblemResult> result = check_variants(*rule);
        if (!result) continue;
        warn_of_failures();
        rule->request = request();
        rule->choices = choices();
        store(*rule, stored);
        return summarise(std::move(*result), *rule);
      }
      if (failures_.all().empty())
        return tune(range_.middle, {.budget = Budget{1}});  // which says why nothing works
      warn_of_failures();
      store_failures();
      return first_failures();
    } catch (const Interrupted&) {
      return {.device = device_.name, .problem = range_.middle, .interrupted = true};
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::string request() const {
    Hash hash;
    hash.add(budget_.trials.value_or(0)).add(fmt::format("{}", budget_.seconds.value_or(0)));
    hash.add(options_.variants).add(options_.seed).add(options_.strategy).add(options_.only.key());
    hash.add(context_at(range_.middle));
    for (const char* key : {"parameters", "constraints"})
      hash.add(dump(space_.document->value(key, Json())));
    return hash.hex();
  }

  /// The stored one, where it was checked as this run checks.
  std::optional<Rule> current_rule() const {
    const Rule* rule = state_.winners.find(range_);
    const bool is_current = rule && state_.data == nullptr && rule->result.check == check_;
    return is_current ? std::optional(*rule) : std::nullopt;
  }

  void store(const Rule& rule, const std::optional<Rule>& stored) {
    if (stored && !options_.only.empty()) {
      options_.notice("the stored rule stays, since --only has narrowed this one's choice");
      store_failures();
      return;
    }
    state_.winners.update(rule);
  }

  std::string choices() const {
    Hash hash;
    for (const char* key : {"parameters", "constraints"})
      hash.add(dump(space_.document->value(key, Json())));
    return hash.add(options_.variants).hex();
  }

  /// Whether a stored rule is worth more than a new one. With other variants to choose from, a new
  /// one may know somewhat fewer sizes.
  bool knows_more(const Rule& stored, const Rule& learnt) const {
    const bool has_same_choices = stored.choices.empty() || stored.choices == choices();
    return options_.only.empty() && stored.sizes > (has_same_choices ? 1 : 2) * learnt.sizes;
  }

  /// Goes on with a stored rule, whose variants get the present check if they lack it. Nothing
  /// where one of them has failed.
  std::optional<ProblemResult> keep(Rule rule) {
    const std::vector<Configuration> barred = samples_.barred();
    const auto is_struck = [&](const Finalist& each) {
      return rule.result.lists_as_incorrect(each.parameters) ||
             std::ranges::count(barred, each.parameters) > 0 ||
             violation(space_, each.timed_at, device_, each.parameters);
    };
    if (options_.fresh || std::ranges::any_of(rule.result.ranking, is_struck)) return std::nullopt;
    const CheckLevel level = rule.result.check_level;
    std::optional<ProblemResult> result = check_variants(rule);
    if (!result) return std::nullopt;
    if (rule.result.check_level > level) state_.winners.update(rule);
    return summarise(std::move(*result), rule);
  }

  /// How much of the budget is gone, with some kept back for learning and for the final round.
  double spent() const {
    const double seconds = std::chrono::duration<double>(Clock::now() - started_).count() +
                           state_.resumed_seconds - state_.executor.seconds_waited() -
                           uncounted_before_;
    const auto usable = [](double all, double kept_back) {
      return all - std::min(kept_back, 0.2 * all);
    };
    return std::max(budget_.seconds ? seconds / usable(*budget_.seconds, 4) : 0,
                    budget_.trials ? trials_ / usable(*budget_.trials, options_.variants) : 0);
  }

  /// A part of the whole budget, as far as that is left.
  Budget part(double share, std::uint64_t fewest_trials, std::uint64_t most_trials) const {
    const double left = std::max(1 - spent(), 0.0);
    Budget made{most_trials, budget_.seconds
                                 ? std::optional(*budget_.seconds * std::min(share, left))
                                 : std::nullopt};
    if (budget_.trials) {
      const double wanted = std::min(std::max<double>(share * *budget_.trials, fewest_trials),
                                     left * *budget_.trials);
      made.trials = std::clamp<std::uint64_t>(wanted, 1, most_trials);
    }
    return made;
  }

  void sample() {
    constexpr std::size_t most_sizes = 1000, most_misses = 200;
    std::set<std::string> seen;
    double on_searches = 0, on_contenders = 0;
    for (std::uint64_t number = 0, misses = 0;
         spent() < 1 && seen.size() < most_sizes && misses < most_misses; ++number) {
      const double before = spent();
      // Contenders are worth trying only once searches from all over the range have found them.
      constexpr std::size_t fewest_searches = 3, enough_searches = 16;
      constexpr double share_for_early_searches = 0.4;
      const std::size_t searched = contenders_.searches();
      const bool is_early = searched < fewest_searches ||
                            (searched < enough_searches && before < share_for_early_searches);
      const double contenders_per_search = searched < 2 * enough_searches ? 1 : 3;  // in time
      const bool has_time_to_spare = static_cast<double>(seen.size()) > before * most_sizes;
      const bool searches = is_early || on_searches < on_contenders || has_time_to_spare;
      try {
        const Problem problem =
            number == 0 ? range_.middle : range_.with(spread_sizes(range_, number, options_.seed));
        ++misses;
        if (!seen.insert(problem.key()).second) continue;
        if (!(searches ? search(problem) : time_just(problem, contenders_.at(problem)))) continue;
        misses = 0;
      } catch (const Error& error) {
        if (number == 0) throw;
        leave_out(error);
      }
      if (is_early) continue;
      if (searches) {
        on_searches += contenders_per_search * (spent() - before);
      } else {
        on_contenders += spent() - before;
      }
    }
    recall_other_sizes(seen);
  }

  /// Takes up what the journal has of the sizes that this run did not come to.
  void recall_other_sizes(const std::set<std::string>& seen) {
    if (options_.fresh || state_.data || !options_.only.empty()) return;
    constexpr TrialGroup::Index fewest_trials = 8;  // whose best says little
    std::vector<std::pair<Problem, Configuration>> stored;
    for (const TrialGroup& group : state_.log.groups()) {
      if (group.size() >= fewest_trials && group.fingerprint() == fingerprint_ &&
          range_.holds(group.problem()) && !seen.contains(group.problem().key()) &&
          group.context() == context_at(group.problem()))
        stored.emplace_back(group.problem(), group.parameters(0));
    }
    for (const auto& [problem, tried] : stored) time_just(problem, {tried});
  }

  /// Empty where the size has none.
  std::string context_at(const Problem& problem) const {
    try {
      return Instance(state_.bundle, problem, device_)
          .trial_context(state_.executor.capability().compiler);
    } catch (const InputError&) {
      return "";
    }
  }

  void leave_out(const Error& error) {
    if (!std::exchange(has_skipped_, true))
      options_.warning(fmt::format("some sizes of the range are left out: {}", error.what()));
  }

  void recall_failures() {
    // The check's fingerprint does not cover data.
    if (state_.data || !Instance(state_.bundle, range_.middle, {}).data_files().empty()) return;
    KnownFailures journalled;
    for (const TrialGroup& group : state_.log.groups()) {
      if (group.fingerprint() == fingerprint_ && range_.holds(group.problem()))
        journalled.add(group);
    }
    for (const Trial& failure : journalled.all()) {
      if (failure.check == check_ && failures_.add(failure)) bar_earlier(failure.parameters);
    }
  }

  /// The space may have gained a parameter since.
  void bar_earlier(const Configuration& wrong) {
    const auto has = [&](const spec::Parameter& each) { return wrong.find(each.name) != nullptr; };
    if (std::ranges::all_of(space_.parameters, has)) samples_.bar(wrong);
  }

  void warn_of_failures() const {
    if (failures_.all().empty()) return;
    const Trial& first = failures_.all().front();
    options_.warning(fmt::format(
        "{} leaves out {} that went wrong at some size. The first is {} at {{{}}}: {}",
        range_text(range_.middle, range_.extents),
        plural(failures_.configurations().size(), "variant"), first.parameters.text(" "),
        first.problem.text(" "), to_string(first.outcome.status)));
  }

  /// Keeps the failures from every lookup, where no rule is stored that would.
  void store_failures() const {
    for (const Configuration& wrong : failures_.configurations()) {
      state_.winners.update(failures_.find(wrong)->problem, [&](const Result* stored) {
        Result result{.fingerprint = fingerprint_, .finished = milliseconds_now(), .check = check_};
        if (stored && stored->fingerprint == fingerprint_) result = *stored;
        result.strike(wrong, /*is_incorrect=*/true);
        return result;
      });
    }
  }

  /// The failures at the first size that had any, as a result without a winner.
  ProblemResult first_failures() const {
    ProblemResult result{.device = device_.name, .problem = failures_.all().front().problem};
    for (const Configuration& wrong : failures_.configurations()) {
      const Trial& failure = *failures_.find(wrong);
      if (failure.problem == result.problem) result.trials.push_back({wrong, failure.outcome});
    }
    return result;
  }

  /// Bars those of the trials that are incorrect, and says whether there were any.
  bool bar_incorrect(const Problem& problem, const std::vector<TrialResult>& trials) {
    bool any = false;
    for (const TrialResult& trial : trials) {
      if (!failures_.add(
              {.problem = problem, .parameters = trial.parameters, .outcome = trial.outcome}))
        continue;
      samples_.bar(trial.parameters);
      any = true;
    }
    return any;
  }

  /// A fixed capacity or an index runs out first at the ends of a range, where few samples fall.
  /// Where one variant has gone wrong, its relatives may too.
  std::vector<Problem> hard_sizes() {
    constexpr std::size_t most = 10;
    std::vector<std::int64_t> lows, highs;
    for (const Extent& extent : range_.extents) {
      lows.push_back(extent.nearest(extent.low == 0 ? extent.step : extent.low));
      highs.push_back(extent.nearest(extent.high));
    }
    std::vector<Problem> problems;
    for (const std::vector<std::int64_t>& sizes : {lows, highs}) {
      try {
        problems.push_back(range_.with(sizes));
      } catch (const Error& error) {
        leave_out(error);
      }
    }
    for (const Configuration& wrong : failures_.configurations()) {
      const Problem& problem = failures_.find(wrong)->problem;
      if (problems.size() < most && std::ranges::count(problems, problem) == 0)
        problems.push_back(problem);
    }
    return problems;
  }

  bool pass_at_hard_sizes(const Rule& rule) {
    ProblemPlan plan{.budget = Budget{}, .screen_only = true};
    for (const Finalist& each : rule.result.ranking) plan.candidates.push_back(each.parameters);
    bool all = true;
    for (const Problem& problem : hard_sizes()) {
      try {
        std::vector<TrialResult> trials = tune(problem, plan).trials;
        std::erase_if(trials, [&](const TrialResult& each) {
          return std::ranges::count(plan.candidates, each.parameters) == 0;
        });
        all &= !bar_incorrect(problem, trials);
      } catch (const Error& error) {
        leave_out(error);
      }
    }
    return all;
  }

  bool search(const Problem& problem) {
    // Later searches start from what their neighbours found, and so reach their best sooner.
    constexpr std::uint64_t first_searches = 3, first_trials = 200, later_trials = 80;
    constexpr double share_of_first_search = 0.25, share_of_later_search = 0.08;
    const std::size_t before = contenders_.searches();
    const double share = before == 0 ? share_of_first_search : share_of_later_search;
    const std::uint64_t most = options_.strategy == "exhaustive" ? UINT64_MAX
                               : before < first_searches         ? first_trials
                                                                 : later_trials;
    if (!measure(problem, {.budget = part(share, 4, most), .screen_only = true})) return false;
    contenders_.note_search();
    return true;
  }

  bool time_just(const Problem& problem, std::vector<Configuration> candidates) {
    const Budget budget = part(1, 1, UINT64_MAX);
    if (!measure(problem,
                 {.budget = budget, .candidates = std::move(candidates), .screen_only = true}))
      return false;
    samples_.mark_as_partial(problem);
    return true;
  }

  /// Says whether anything works at the size.
  bool measure(const Problem& problem, ProblemPlan plan) {
    const ProblemResult result = tune(problem, std::move(plan));
    for (const TrialResult& trial : result.trials) {
      const std::optional<Timing>& timing = trial.outcome.timing;
      samples_.add(problem, trial.parameters,
                   timing ? std::optional(timing->time_us) : std::nullopt);
    }
    bar_incorrect(problem, result.trials);
    trials_ += result.trials.size();
    return result.best.has_value();
  }

  ProblemResult tune(const Problem& problem, ProblemPlan plan) {
    plan.restate_progress = [this](Progress& progress) {
      progress.fraction = std::min(spent(), 1.0);
      progress.planned_trials.reset();
      progress.seconds_left = budget_.seconds
                                  ? std::optional(*budget_.seconds * (1 - progress.fraction))
                                  : std::nullopt;
    };
    ProblemResult result = tune_problem(state_, problem, plan);
    if (result.interrupted) throw Interrupted{};
    return result;
  }

  /// A size at which a variant is known to work: the middle, if that will do.
  Problem size_for(const Finalist& variant) const {
    if (!variant.timed_at.empty()) return variant.timed_at;
    const std::size_t number = std::ranges::find(samples_.configurations(), variant.parameters) -
                               samples_.configurations().begin();
    for (const auto& [problem, times_us, is_partial] : samples_.sizes()) {
      const auto own = times_us.find(number);
      const bool is_untried = own == times_us.end() && problem == range_.middle &&
                              !violation(space_, problem, device_, variant.parameters);
      if (is_untried || (own != times_us.end() && own->second)) return problem;
    }
    return range_.middle;
  }

  /// Gives each variant a final round, and with that its needs. Nothing where one of them fails.
  std::optional<ProblemResult> check_variants(Rule& rule) {
    std::optional<ProblemResult> first;
    std::vector<Finalist*> left;
    left.reserve(rule.result.ranking.size());
    for (Finalist& variant : rule.result.ranking) left.push_back(&variant);
    while (!left.empty()) {
      const Problem problem = size_for(*left.front());
      std::vector<Finalist*> here;
      ProblemPlan plan{.budget = Budget{}};
      std::erase_if(left, [&](Finalist* variant) {
        if (size_for(*variant) != problem) return false;
        here.push_back(variant);
        plan.candidates.push_back(variant->parameters);
        return true;
      });
      ProblemResult result = tune(problem, plan);
      bar_incorrect(problem, result.trials);
      if (!take_finalists(problem, here, rule)) return std::nullopt;
      if (!first || problem == range_.middle) first = std::move(result);
    }
    return first;
  }

  bool take_finalists(const Problem& problem, const std::vector<Finalist*>& variants, Rule& rule) {
    const Result* found = state_.winners.find(problem);
    const Result stored = found ? *found : Result{};
    bool all_passed = true;
    for (Finalist* variant : variants) {
      const auto finalist =
          std::ranges::find(stored.ranking, variant->parameters, &Finalist::parameters);
      if (finalist == stored.ranking.end()) {
        samples_.bar(variant->parameters);
        all_passed = false;
        continue;
      }
      *variant = *finalist;
      variant->timed_at = problem;
    }
    Result& own = rule.result;
    std::tie(own.fingerprint, own.compiler, own.validated, own.check, own.blind, own.origin,
             own.space_size) =
        std::tie(stored.fingerprint, stored.compiler, stored.validated, stored.check, stored.blind,
                 stored.origin, stored.space_size);
    own.check_level = stored.check_level;
    own.finished = milliseconds_now();
    return all_passed;
  }

  ProblemResult summarise(ProblemResult result, const Rule& rule) const {
    result.rule = summarise_rule(rule);
    const auto is_barred = [&](const Configuration& each) {
      return rule.result.lists_as_incorrect(each);
    };
    std::erase_if(result.ties, is_barred);
    if (!result.best || !is_barred(result.best->parameters)) return result;
    const Finalist fastest = std::ranges::min(rule.result.ranking, {}, [&](const Finalist& each) {
      return std::pair(each.timed_at != result.problem, each.timing.time_us);
    });
    result.best = as_trial(fastest, rule.result);
    result.ties.clear();
    result.usage = describe_usage({state_.bundle, result.problem, device_}, fastest);
    return result;
  }

  TuningState& state_;
  const ProblemRange& range_;
  const TuneOptions& options_ = state_.options;
  const Space& space_ = state_.bundle->space;
  const DeviceInfo& device_ = state_.executor.capability().device;
  const Budget budget_ = range_budget(options_, space_.search);
  const Clock::time_point started_ = Clock::now();
  const double uncounted_before_ = state_.resumed_seconds - state_.executor.seconds_waited();
  double trials_ = 0;
  RangeSamples samples_;
  const std::string fingerprint_ = source_fingerprint(*state_.bundle);
  const std::string check_ = check_fingerprint(*state_.bundle);
  KnownFailures failures_;  // anywhere in the range, under this run's check
  Contenders contenders_{space_, device_, range_, samples_, options_.variants};
  bool has_skipped_ = false;
};

}  // namespace

ProblemResult tune_range(TuningState& state, const ProblemRange& range) {
  return RangeRun(state, range).run();
}

RuleSummary summarise_rule(const Rule& rule) {
  RuleSummary summary{
      range_text(rule.result.problem, rule.extents),
      {},
      rule.sizes,
      rule.result.trials,
      rule.expected_share > 0 ? std::optional(rounded(rule.expected_share, 4)) : std::nullopt};
  for (const Finalist& variant : rule.result.ranking)
    summary.variants.push_back(variant.parameters);
  return summary;
}

}  // namespace varitune
