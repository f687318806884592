#include "tools/formats/importing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/space/domain.hpp"
#include "core/store/known_failures.hpp"
#include "core/store/serialise.hpp"
#include "core/store/winners_file.hpp"
#include "core/support/hash.hpp"
#include "core/support/text.hpp"
#include "tune/ranges/learning.hpp"
#include "tune/ranges/range_run.hpp"

namespace varitune {
namespace {

/// The column of a name, in any letter case where none has the same and it is no other name's.
std::optional<std::size_t> column_of(const Recording& recording, const Space& space,
                                     const std::string& name) {
  const std::vector<std::string>& names = recording.parameters;
  auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    found = std::ranges::find_if(names, [&](const std::string& column) {
      return to_lower(column) == to_lower(name) && !space.is_problem_value(column) &&
             std::ranges::count(space.parameters, column, &spec::Parameter::name) == 0;
    });
  }
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

/// Variants that fail with one element type may be right with another.
std::string variant_key(const Problem& problem, const Configuration& parameters) {
  return string_values(problem).key() + '\n' + parameters.key();
}

class Importer {
 public:
  explicit Importer(const ImportRequest& request) : request_(request) {}

  Imported run(const std::vector<RecordedProblem>& recorded) {
    std::vector<Trial> trials;
    for (const RecordedProblem& each : recorded) read_rows(each, trials);
    if (trials.empty()) {
      throw InputError(fmt::format("{}: no row is one of {}'s configurations. {}", request_.file,
                                   space_.file, first_stray_));
    }
    // Failures go last, so that no repeat of a row overrules one.
    const auto has_time = [](const Trial& each) { return each.outcome.timing.has_value(); };
    if (std::stable_partition(trials.begin(), trials.end(), has_time) == trials.begin())
      throw InputError(request_.file + ": no row of it has a time");
    if (strays_ > 0) {
      request_.warn(fmt::format("{}: left out {} that the space does not have. {}", request_.file,
                                plural(strays_, "row"), first_stray_));
    }
    WinnersFile winners(request_.cache, request_.device, space_, request_.warn);
    winners.claim_for(fingerprint_);
    const Path journal = journal_path(request_.cache, request_.device, space_.name);
    TrialLog log(journal, request_.warn);
    for (const TrialGroup& group : log.groups()) {
      if (group.fingerprint() == fingerprint_) incorrect_.add(group);
    }
    for (const Trial& trial : trials) log.group_of(trial).put(trial);
    std::vector<const TrialGroup*> groups;  // of this import and of earlier ones
    for (const TrialGroup& group : log.groups()) {
      if (group.context() == context_of(group.problem())) groups.push_back(&group);
    }
    note_failures(groups, trials);
    JournalWriter(journal).append(trials);

    Imported imported{trials.size(), domains_.size()};
    std::vector<RangeSamples> samples(space_.ranges.size());
    for (RangeSamples& each : samples) {
      for (const Configuration& parameters : incorrect_.configurations()) each.bar(parameters);
    }
    for (const TrialGroup* group : groups) {
      if (!add_to_ranges(*group, samples)) imported.winners += store_winner(*group, winners);
    }
    for (std::size_t i = 0; i < samples.size(); ++i)
      store_rule(space_.ranges[i], samples[i], winners, imported);
    winners.flush();
    return imported;
  }

 private:
  /// No record says why a variant failed, so it may have been wrong. Earlier imports count too.
  void note_failures(const std::vector<const TrialGroup*>& groups,
                     const std::vector<Trial>& trials) {
    std::string example;
    for (const TrialGroup* group : groups) {
      for (TrialGroup::Index index = 0; index < group->size(); ++index) {
        if (group->brief(index).has_timing) continue;
        failed_.insert(variant_key(group->problem(), group->parameters(index)));
        if (!example.empty()) continue;
        example = fmt::format("The first row without a time is {} at {{{}}}{}",
                              group->parameters(index).text(), group->problem().text(),
                              group->brief(index).finished == now_ ? "" : ", of an earlier import");
      }
    }
    const auto is_lost = [&](const Trial& each) {
      return each.outcome.timing && has_failed(each.problem, each.parameters);
    };
    const auto has_survivor = [&](const TrialGroup* group) {
      for (TrialGroup::Index index = 0; index < group->size(); ++index) {
        if (!has_failed(group->problem(), group->parameters(index))) return true;
      }
      return false;
    };
    if (std::ranges::none_of(groups, has_survivor)) {
      throw InputError(fmt::format(
          "{}: every variant lacks a time at some size, which counts as a failure. {}. Remove the "
          "rows of sizes that were not measured",
          request_.file, example));
    }
    if (std::ranges::any_of(trials, is_lost)) {
      request_.warn(fmt::format("{}: a variant without a time at one size serves none. {}",
                                request_.file, example));
    }
  }

  bool has_failed(const Problem& problem, const Configuration& parameters) const {
    return !failed_.empty() && failed_.contains(variant_key(problem, parameters));
  }

  /// Imported trials get a context of their own, so that a later run does not resume from them.
  std::string context_of(const Problem& problem) const {
    return Hash().add("imported").add(fingerprint_).add(problem.key()).hex();
  }

  void read_rows(const RecordedProblem& recorded, std::vector<Trial>& trials) {
    const Recording& recording = recorded.recording;
    Problem stated = request_.problem;
    for (const auto& [name, value] : recorded.problem) stated.set(name, value);
    std::vector<std::pair<std::string, std::size_t>> sizes, parameters;
    for (const auto& [name, first] : space_.problems.front()) {
      const auto is_fixed = [&, &name = name, &first = first](const Problem& each) {
        return each.at(name) == first;
      };
      const auto is_ranged = [&name = name](const ProblemRange& each) {
        return std::ranges::count(each.extents, name, &Extent::name) > 0;
      };
      if (const auto column = column_of(recording, space_, name)) {
        sizes.emplace_back(name, *column);
      } else if (!stated.find(name) && (!std::ranges::all_of(space_.problems, is_fixed) ||
                                        std::ranges::any_of(space_.ranges, is_ranged))) {
        throw InputError(
            fmt::format("{}: it has no column for the problem value '{}'. Give that with --problem",
                        request_.file, name));
      }
    }
    for (const spec::Parameter& parameter : space_.parameters) {
      if (const auto column = column_of(recording, space_, parameter.name))
        parameters.emplace_back(parameter.name, *column);
    }
    for (const Recording::Row& row : recording.rows) {
      Problem problem = stated;
      Configuration configuration;
      for (const auto& [name, column] : sizes)
        problem.set(name, checked_size(name, row.values[column]));
      for (const auto& [name, column] : parameters) configuration.set(name, row.values[column]);
      add_trial(complete(problem), std::move(configuration), row.time_us, trials);
    }
  }

  /// With the values that follow from a range's sizes, where the record does not have them.
  Problem complete(const Problem& recorded) const {
    Scope scope{space_.complete(recorded)};
    for (const ProblemRange& range : space_.ranges) {
      if (!range.holds(scope.values)) continue;
      for (const auto& [name, expression] : range.computed) {
        if (!recorded.find(name)) scope.values.set(name, expression.evaluate(scope));
      }
      break;
    }
    return scope.values;
  }

  const Value& checked_size(const std::string& name, const Value& value) const {
    const bool is_number = !value.is_string() && std::isfinite(value.as_double());
    if (is_number || space_.problems.front().at(name).is_string()) return value;
    throw InputError(
        fmt::format("{}: the column '{}' holds '{}', and that problem value is a number",
                    request_.file, name, value.text()));
  }

  void add_trial(const Problem& problem, Configuration configuration, std::optional<double> time_us,
                 std::vector<Trial>& trials) {
    const Domain* domain = domain_of(problem);
    for (const Axis& axis : domain ? domain->axes() : std::vector<Axis>{}) {
      if (configuration.find(axis.name)) continue;
      if (axis.values.size() > 1)
        throw InputError(
            fmt::format("{}: it has no column for the parameter '{}'", request_.file, axis.name));
      configuration.set(axis.name, axis.values.front());
    }
    const std::optional<Point> point = domain ? domain->locate(configuration) : std::nullopt;
    if (!point) {
      if (strays_++ > 0) return;
      const std::string cause =
          domain ? violation(space_, problem, request_.device, configuration).value_or("")
                 : "no configuration is valid there";
      first_stray_ =
          fmt::format("The first is {} at {{{}}}: {}", configuration.text(), problem.text(), cause);
      return;
    }
    const Outcome outcome = time_us
                                ? Outcome{.timing = rounded(Timing{*time_us})}
                                : Outcome{Status::launch_error, "it failed where it was recorded"};
    trials.push_back({context_of(problem), fingerprint_, problem, domain->configuration(*point),
                      outcome, 0, 0, now_});
  }

  const Domain* domain_of(const Problem& problem) {
    const auto [entry, is_new] = domains_.try_emplace(problem.key());
    try {
      if (is_new) entry->second = make_domain(space_, problem, request_.device);
    } catch (const InputError&) {  // its rows are reported as strays
    }
    return entry->second.get();
  }

  bool add_to_ranges(const TrialGroup& group, std::vector<RangeSamples>& samples) const {
    bool is_in_any = false;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (!space_.ranges[i].holds(group.problem())) continue;
      is_in_any = true;
      for (TrialGroup::Index index = 0; index < group.size(); ++index) {
        const Configuration parameters = group.parameters(index);
        const TrialGroup::Brief& brief = group.brief(index);
        if (lacks_parameter(parameters)) continue;
        samples[i].add(group.problem(), parameters,
                       brief.has_timing ? std::optional(brief.timing.time_us) : std::nullopt);
        if (has_failed(group.problem(), parameters)) samples[i].bar(parameters);
      }
    }
    return is_in_any;
  }

  /// An earlier import may be from before the space gained a parameter.
  bool lacks_parameter(const Configuration& parameters) const {
    return std::ranges::any_of(space_.parameters, [&](const spec::Parameter& each) {
      return !parameters.find(each.name);
    });
  }

  bool is_validated(const Result* stored, const std::string& subject) const {
    const bool keeps = stored && stored->validated && stored->fingerprint == fingerprint_;
    if (keeps)
      request_.warn(fmt::format("what is stored for {} was validated, so it stays", subject));
    return keeps;
  }

  bool store_winner(const TrialGroup& group, WinnersFile& winners) const {
    constexpr std::size_t most_ranked = 8;
    if (is_validated(winners.find(group.problem()), '{' + group.problem().text() + '}'))
      return false;
    Result result{.context = group.context(),
                  .fingerprint = fingerprint_,
                  .incorrect = incorrect_.configurations(),
                  .trials = group.size(),
                  .finished = now_,
                  .trusted = request_.trust};
    for (TrialGroup::Index index = 0; index < group.size(); ++index) {
      if (!has_failed(group.problem(), group.parameters(index)) &&
          !incorrect_.find(group.parameters(index)))
        result.ranking.push_back({group.parameters(index), group.brief(index).timing});
    }
    std::ranges::stable_sort(result.ranking, {},
                             [](const Finalist& each) { return each.timing.time_us; });
    result.ranking.resize(std::min(result.ranking.size(), most_ranked));
    winners.update(group.problem(), [&](const Result*) { return result; });
    return !result.ranking.empty();
  }

  void store_rule(const ProblemRange& range, const RangeSamples& samples, WinnersFile& winners,
                  Imported& imported) const {
    const Rule* stored = winners.find(range);
    if (samples.sizes().empty() ||
        is_validated(stored ? &stored->result : nullptr, range_text(range.middle, range.extents)))
      return;
    std::optional<Rule> rule =
        learn_rule(space_, request_.device, range, samples, request_.variants);
    if (!rule) return;
    rule->result.fingerprint = fingerprint_;
    rule->result.finished = now_;
    rule->result.trusted = request_.trust;
    rule->result.failed = std::exchange(rule->result.incorrect, {});
    for (Finalist& variant : rule->result.ranking) {
      const std::size_t number = std::ranges::find(samples.configurations(), variant.parameters) -
                                 samples.configurations().begin();
      const auto size = std::ranges::find_if(
          samples.sizes(), [&](const auto& each) { return each.times_us.contains(number); });
      variant.timed_at = size->problem;
      variant.timing = {size->times_us.at(number).value()};
    }
    imported.rules.push_back(summarise_rule(*rule));
    winners.update(std::move(*rule));
  }

  const ImportRequest& request_;
  const Space& space_ = request_.bundle->space;
  const std::string fingerprint_ = source_fingerprint(*request_.bundle);
  const std::int64_t now_ = milliseconds_now();
  std::unordered_map<std::string, std::unique_ptr<Domain>>
      domains_;                   // by problem; null where it is empty
  KnownFailures incorrect_;       // the tuner's own findings, which hold whatever a record says
  std::set<std::string> failed_;  // by variant_key
  std::size_t strays_ = 0;
  std::string first_stray_;
};

}  // namespace

Imported import_results(const ImportRequest& request,
                        const std::vector<RecordedProblem>& recorded) {
  return Importer(request).run(recorded);
}

}  // namespace varitune
