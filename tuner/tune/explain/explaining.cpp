#include "tune/explain/explaining.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <set>

#include "core/space/automatic.hpp"
#include "core/space/domain.hpp"
#include "core/store/cache.hpp"
#include "core/store/explanations.hpp"
#include "core/store/serialise.hpp"
#include "core/store/winners_file.hpp"
#include "core/support/text.hpp"
#include "measure/workers/local_executor.hpp"
#include "tune/explain/profiling.hpp"
#include "tune/explain/quoting.hpp"
#include "tune/explain/rules/explain.hpp"
#include "tune/loop/problem_trials.hpp"
#include "tune/session/session.hpp"

namespace varitune {
namespace {

/// No estimate is good for more digits, and they would fill the stored file.
void round_numbers(Explanation& explanation) {
  const auto round = [](auto&... numbers) { ((numbers = rounded(numbers, 4)), ...); };
  round(explanation.ratio, explanation.floor_us);
  for (Profile* side : {&explanation.slower, &explanation.faster})
    side->timing = rounded(side->timing);
  for (Explanation::Experiment& experiment : explanation.experiments) round(experiment.share);
  for (Explanation::Step& step : explanation.steps) round(step.slower_us, step.faster_us);
  for (Explanation::Cause& cause : explanation.causes) {
    round(cause.time_us);
    for (Explanation::Experiment& rewrite : cause.tried) round(rewrite.time_us, rewrite.share);
    for (Explanation::Evidence& row : cause.evidence) round(row.slower, row.faster);
    for (Explanation::Line& line : cause.lines) round(line.share);
  }
}

/// What is stored of a space on one device, read once for all its problems.
struct StoredRuns {
  explicit StoredRuns(const ExplainedProblem& subject)
      : entry(cache_entry(writable_cache(subject.options.cache_dir), subject.card.info.slug(),
                          subject.bundle->space.name)),
        journal(entry.journal),
        log(entry.journal, {}),
        winners(entry.cache(), subject.card.info, subject.bundle->space, {}) {}

  const CacheEntry entry;
  JournalWriter journal;
  TrialLog log;
  WinnersFile winners;
};

/// One problem's stored trials, and the explanations that start from them.
class Explainer {
 public:
  Explainer(const ExplainedProblem& subject, StoredRuns& stored)
      : subject_(subject),
        instance_(subject.bundle, subject.problem, subject.card.info),
        domain_(make_domain(instance_.space(), subject.problem, subject.card.info)),
        stored_(stored) {
    read();
  }

  const Configuration& baseline() const { return instance_.baseline(); }

  bool is_valid(const Configuration& configuration) const {
    const ProblemTrials::Entry* entry = trials_->find(configuration);
    return entry != nullptr && entry->ok();
  }

  /// The fastest valid variant with these values. The final round decides among its own.
  std::optional<Configuration> fastest(const Values& values) const {
    if (values.empty() && !result_) return std::nullopt;
    const ProblemTrials::Entry* best = nullptr;
    const auto standing = [&](const ProblemTrials::Entry& entry) {
      const Configuration parameters = entry.parameters();
      const bool wins = result_ && result_->ranking.front().parameters == parameters;
      return std::pair(!wins, stored_time(parameters));
    };
    for (const ProblemTrials::Entry& entry : trials_->entries()) {
      if (!entry.ok() || !has_parameters(entry.parameters(), values)) continue;
      if (best == nullptr || standing(entry) < standing(*best)) best = &entry;
    }
    return best != nullptr ? std::optional(best->parameters()) : std::nullopt;
  }

  /// Why none with these values is valid.
  [[noreturn]] void throw_no_variant(const Values& values) const {
    std::string cause = "none was tried";
    for (const ProblemTrials::Entry& entry : trials_->entries()) {
      const Trial trial = entry.trial();
      if (!has_parameters(trial.parameters, values)) continue;
      cause = fmt::format("{} ends in {}: {}", trial.parameters.text(" "),
                          to_string(trial.outcome.status), trial.outcome.message);
    }
    throw Error(fmt::format("there is no valid variant{} to explain. {}",
                            values.empty() ? "" : " with " + values.text(" "), cause));
  }

  /// Nothing where it was interrupted. The work runs on another thread, so that the caller's hears
  /// of progress.
  std::optional<std::vector<Explanation>> run(const std::vector<VariantPair>& pairs, bool counters,
                                              bool tries_experiments) {
    using namespace std::chrono_literals;
    std::atomic<bool> abandon = false;
    auto work = std::async(std::launch::async,
                           [&] { return measure(pairs, counters, tries_experiments, abandon); });
    const ProblemResult result{instance_.device().name, subject_.problem};
    try {
      while (!abandon && work.wait_for(100ms) != std::future_status::ready) {
        abandon = !subject_.options.progress({Progress::Phase::explaining, 0, 1, result, {}, 1});
      }
    } catch (...) {
      abandon = true;
      throw;
    }
    if (abandon) return std::nullopt;
    std::vector<Explanation> explanations = work.get();
    for (const std::string& text : notices_) subject_.options.notice(text);
    for (const std::string& text : warnings_) subject_.options.warning(text);
    return explanations;
  }

 private:
  void read() {
    const Bundle& bundle = instance_.bundle();
    const Result* stored = stored_.winners.find(subject_.problem);
    if (stored && has_nvcc() && stored->fingerprint == source_fingerprint(bundle))
      instance_ = instance_.compiled_by(stored->compiler);
    const std::string context =
        instance_.trial_context(make_compiler(instance_.device(), instance_.uses_nvcc())->name());
    trials_.emplace(stored_.journal, stored_.log,
                    Trial{.context = context,
                          .fingerprint = source_fingerprint(bundle),
                          .problem = subject_.problem,
                          .check = check_fingerprint(bundle)},
                    subject_.options.timeout_s);
    trials_->recall(stored, false);
    for (TrialGroup::Index index = 0; index < trials_->stored().size(); ++index) {
      const Configuration parameters = trials_->stored().parameters(index);
      if (domain_->locate(own_parameters(parameters)))
        trials_->resume(index, is_rewritten(parameters));
    }
    const bool is_current = stored && stored->context == context && !stored->ranking.empty();
    result_ = is_current ? std::optional(*stored) : std::nullopt;
  }

  /// 0 where it has none.
  double stored_time(const Configuration& configuration) const {
    for (const Finalist& finalist : result_ ? result_->ranking : std::span<const Finalist>()) {
      if (finalist.parameters == configuration) return finalist.timing.time_us;
    }
    const ProblemTrials::Entry* entry = trials_->find(configuration);
    return entry != nullptr && entry->ok() ? entry->time_us() : 0;
  }

  /// `from` with one value of `to`, where that is valid.
  std::optional<Configuration> step_towards(Configuration from, const Configuration& to,
                                            const std::string& name) const {
    if (from.at(name) == to.at(name)) return std::nullopt;
    from.set(name, to.at(name));
    Point point;
    for (const Axis& axis : domain_->axes()) {
      point.push_back(std::ranges::find(axis.values, from.at(axis.name)) - axis.values.begin());
    }
    if (!domain_->admit(point)) return std::nullopt;
    from = with_rewrites(domain_->configuration(point), rewrites_in(from));
    return from.at(name) == to.at(name) ? std::optional(from) : std::nullopt;
  }

  void record(const Configuration& configuration, const Outcome& outcome) {
    const Trial trial = trials_->record(configuration, outcome, 0).trial();
    if (is_incorrect(trial.outcome)) stored_.winners.strike(trial);
  }

  void try_experiments(ProfilingRun& run, VariantPair pair) {
    constexpr std::size_t most = 8;
    if (stored_time(pair.first) < stored_time(pair.second)) std::swap(pair.first, pair.second);
    std::vector<Configuration> untried;
    for (const Axis& axis : domain_->axes()) {
      auto between = step_towards(pair.first, pair.second, axis.name);
      if (!between) between = step_towards(pair.second, pair.first, axis.name);
      if (!between || trials_->find(*between) || untried.size() == most) continue;
      untried.push_back(*between);
    }
    const std::vector<Outcome> outcomes = run.screen(untried);
    for (std::size_t i = 0; i < untried.size(); ++i) record(untried[i], outcomes[i]);
  }

  /// They go by stored times throughout, which may be of another day than the pair's new ones.
  std::vector<Explanation::Experiment> find_experiments(const Explanation& explanation) const {
    const Configuration &slower = explanation.slower.parameters,
                        &faster = explanation.faster.parameters;
    const double slower_us = stored_time(slower), faster_us = stored_time(faster);
    std::vector<Explanation::Experiment> found;
    if (explanation.alone || explanation.causes.front().cause == "no_difference" ||
        slower_us <= faster_us)
      return found;
    for (const Axis& axis : domain_->axes()) {
      for (const bool from_slower : {true, false}) {
        const Configuration& to = from_slower ? faster : slower;
        const auto between = step_towards(from_slower ? slower : faster, to, axis.name);
        if (!between || stored_time(*between) == 0) continue;
        found.push_back(describe_experiment(
            {{{axis.name, to.at(axis.name)}}, from_slower, stored_time(*between)}, slower_us,
            faster_us));
        break;
      }
    }
    std::ranges::stable_sort(found, std::greater(), &Explanation::Experiment::share);
    return found;
  }

  /// The trial keeps its time and its date.
  void keep_counters(const Profile& profile) {
    if (!profile.measurements.contains("duration_us")) return;
    Trial trial = trials_->find(profile.parameters)->trial();
    for (const auto& [name, value] : profile.measurements) {
      trial.outcome.measurements[name] = rounded(value, 4);
    }
    stored_.journal.append(trial);
  }

  /// `between` is the pair whose experiments are tried first, if any.
  std::vector<std::optional<Profile>> profile(const std::vector<Configuration>& variants,
                                              bool counters, const VariantPair* between,
                                              const std::atomic<bool>& abandon) {
    ProfilingRun run(instance_, subject_.card, subject_.settings, abandon, variants);
    if (between != nullptr) try_experiments(run, *between);
    const FinalRound round = run.time();
    for (const std::string& text : round.warnings) {
      warnings_.push_back("while the variants were timed, " + text);
    }
    std::vector<std::optional<Profile>> profiles = run.profile(round, counters);
    for (std::size_t i = 0; i < variants.size(); ++i) {
      const Outcome& outcome = round.outcomes[i];
      if (profiles[i]) {
        keep_counters(*profiles[i]);
      } else {
        record(variants[i], outcome);
        warnings_.push_back(fmt::format("{} now ends in {}: {}", variants[i].text(" "),
                                        to_string(outcome.status), outcome.message));
      }
    }
    if (run.shortfall()) notices_.push_back(*run.shortfall());
    return profiles;
  }

  std::vector<Explanation> measure(const std::vector<VariantPair>& pairs, bool counters,
                                   bool tries_experiments, const std::atomic<bool>& abandon) {
    std::vector<Configuration> variants;
    const auto position = [&](const Configuration& variant) {
      const std::size_t at = std::ranges::find(variants, variant) - variants.begin();
      if (at == variants.size()) variants.push_back(variant);
      return at;
    };
    std::vector<std::pair<std::size_t, std::size_t>> positions;
    for (const auto& [a, b] : pairs) {
      if (is_valid(a) && is_valid(b)) {
        positions.push_back({position(a), position(b)});  // NOLINT(modernize-use-emplace): in order
      }
    }
    if (variants.empty()) return {};

    const auto profiles =
        profile(variants, counters, tries_experiments ? &pairs.front() : nullptr, abandon);

    // The worker that counted has had its code patched, so rewrites are timed in a new one.
    std::optional<ProfilingRun> rewriting;
    RewriteTest test;
    if (tries_experiments) {
      test = [&](const Configuration& variant, const std::string& step,
                 const std::vector<Rewrites>& rewrites) {
        if (!rewriting)
          rewriting.emplace(instance_, subject_.card, subject_.settings, abandon,
                            std::vector<Configuration>());
        return rewriting->try_rewrites(variant, step, rewrites);
      };
    }
    std::vector<Explanation> explanations;
    std::vector<StoredExplanation> stored;
    for (const auto& [a, b] : positions) {
      if (!profiles[a] || !profiles[b]) continue;
      Explanation& answer = explanations.emplace_back(
          a == b ? explain_alone(*profiles[a], instance_.device(), test)
                 : explain(*profiles[a], *profiles[b], instance_.device(), test));
      answer.problem = subject_.problem;
      answer.experiments = find_experiments(answer);
      round_numbers(answer);
      quote_lines(answer, instance_);
      stored.push_back({trials_->stamp().context, milliseconds_now(), answer});
    }
    store_explanations(stored_.entry, stored);
    return explanations;
  }

  const ExplainedProblem& subject_;
  Instance instance_;
  const std::unique_ptr<Domain> domain_;
  StoredRuns& stored_;
  std::optional<ProblemTrials> trials_;
  std::optional<Result> result_;  // where it is current, and has a winner

  std::vector<std::string> notices_, warnings_;
};

}  // namespace

std::optional<Explanation> explain_choice(const ExplainedProblem& subject,
                                          const ExplainOptions& asked) {
  for (const Values& values : {subject.options.only, asked.against}) {
    make_domain(subject.bundle->space, subject.problem, subject.card.info, values)->baseline();
  }
  std::optional<StoredRuns> stored(std::in_place, subject);
  std::optional<Explainer> explainer(std::in_place, subject, *stored);
  if (asked.alone && !asked.against.empty())
    throw InputError("a variant that is explained alone has no other to be held against");
  const std::array wanted{subject.options.only, asked.alone             ? subject.options.only
                                                : asked.against.empty() ? explainer->baseline()
                                                                        : asked.against};
  std::unique_ptr<Executor> executor;
  for (const Values& values : wanted) {
    if (explainer->fastest(values)) continue;
    TuneOptions options = subject.options;
    options.problems = {subject.problem};
    options.only = values;
    if (!executor) executor = make_local_executor(subject.bundle, {subject.card}, subject.settings);
    std::vector<ProblemResult> results;
    if (!tune_on(*executor, subject.bundle, options, results, subject.data)) return std::nullopt;
    if (results.front().skipped) throw Error("there is nothing to explain: it was skipped");
    explainer.reset();
    explainer.emplace(subject, stored.emplace(subject));
  }
  executor.reset();

  const auto choose = [&](const Values& values) {
    if (const std::optional<Configuration> found = explainer->fastest(values)) return *found;
    explainer->throw_no_variant(values);
  };
  // A rewrite of the baseline has its values too.
  const bool takes_baseline =
      !asked.alone && asked.against.empty() && explainer->is_valid(explainer->baseline());
  const VariantPair pair{choose(wanted[0]),
                         takes_baseline ? explainer->baseline() : choose(wanted[1])};
  auto answers = explainer->run({pair}, asked.counters, true);
  if (!answers) return std::nullopt;
  if (answers->empty()) throw Error("there is nothing to explain, since a variant failed");
  return std::move(answers->front());
}

std::optional<Explanation> explain_baseline(const ExplainedProblem& subject) {
  StoredRuns stored(subject);
  Explainer explainer(subject, stored);
  auto answers = explainer.run({{explainer.baseline(), explainer.baseline()}}, true, true);
  if (!answers || answers->empty()) return std::nullopt;
  return std::move(answers->front());
}

void explain_for_report(const std::shared_ptr<const Bundle>& bundle, TuneOptions options,
                        const std::vector<Unexplained>& wanted, std::optional<double> seconds) {
  if (wanted.empty()) return;
  const auto started = std::chrono::steady_clock::now();
  int explained = 0;
  // The next problem is taken to cost what the others have.
  const auto has_time = [&] {
    const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started;
    return !seconds || explained == 0 || spent.count() * (explained + 1) / explained <= *seconds;
  };
  std::set<std::string> said;
  options.notice = [&said, say = options.notice](const std::string& text) {
    if (said.insert(text).second) say(text);
  };
  const std::vector<Problem> problems = chosen_problems(bundle->space, options);
  for (const std::vector<Card>& cards : group_by_model(chosen_cards(options))) {
    std::optional<StoredRuns> stored;
    for (const auto& [device, problem, pairs] : wanted) {
      if (device != cards.front().info.name || std::ranges::count(problems, problem) == 0) continue;
      if (!has_time()) {
        return options.notice(
            "the report explains only the first problems. The same command again "
            "explains the others");
      }
      ++explained;
      const ExplainedProblem subject{bundle, problem, cards.front(), worker_settings(options, {}),
                                     options};
      if (!stored) stored.emplace(subject);
      if (!Explainer(subject, *stored).run(pairs, true, false)) return;
    }
  }
}

}  // namespace varitune
