// Joins a journal with its winners file, and decides which trials count.
#include <algorithm>
#include <unordered_map>

#include <varitune/error.hpp>

#include "tools/report/facts.hpp"

#include "core/space/automatic.hpp"

namespace varitune::report {
namespace {

/// Puts a finalist's time in the place of its screening time, or adds it where the journal lacks
/// it, as when only the winners file was committed.
Row& add_finalist(TrialTable& table, const Result& result, const Finalist& finalist) {
  Row& row = table.add({.context = result.context,
                        .fingerprint = result.fingerprint,
                        .problem = result.problem,
                        .parameters = finalist.parameters,
                        .outcome = {.timing = finalist.timing,
                                    .resources = finalist.resources,
                                    .validated = result.validated,
                                    .measurements = finalist.measurements},
                        .finished = result.finished});
  row.retimed = true;
  return row;
}

void add_finalists(TrialTable& table, const Result& result) {
  table.problems.add(result.problem.key(), result.problem);
  if (result.baseline) add_finalist(table, result, *result.baseline);
  for (const Finalist& finalist : result.ranking) {
    add_finalist(table, result, finalist).wins = &finalist == result.ranking.data();
  }
}

/// The latest of the rows, among those of the current source if there are any.
const Row* latest_of(const TrialTable& table, const Rows& rows, const std::string& current) {
  const auto standing = [&](const Row* row) {
    return std::pair(table.hashes[row->fingerprint] == current, row->finished);
  };
  const Row* latest = nullptr;
  for (const Row* row : rows) {
    if (latest == nullptr || standing(row) >= standing(latest)) latest = row;
  }
  return latest;
}

/// Keeps the rows of one context: the stored result's, unless that is stale and a later run
/// has begun on the current source.
void choose_rows(const TrialTable& table, const std::string& current, ProblemFacts& facts) {
  const Row* latest = latest_of(table, facts.rows, current);
  if (facts.result && facts.result->fingerprint != current && latest &&
      table.hashes[latest->fingerprint] == current) {
    facts.result = nullptr;
  }
  const std::string& context = facts.result ? facts.result->context : table.hashes[latest->context];
  facts.fingerprint = facts.result ? facts.result->fingerprint : table.hashes[latest->fingerprint];
  facts.stale = !current.empty() && facts.fingerprint != current;
  std::erase_if(facts.rows, [&](const Row* row) { return table.hashes[row->context] != context; });
}

/// Work per microsecond, in thousands: GB/s or GFLOP/s.
double rate(const Study& study, const ProblemFacts& facts, const std::optional<Expression>& work) {
  const double time_us = facts.winner->timing.time_us;
  return time_us > 0 ? stated_work(study, facts, *facts.winner, work) / time_us / 1e3 : 0;
}

Configuration parameters_in_effect(const Study& study, const ProblemFacts& facts) {
  Configuration all = study.table.configuration(*facts.winner);
  if (!study.stored || facts.fingerprint != study.stored->fingerprint) return all;
  try {
    const Space& space = study.stored->space;
    const Scope scope = space.scope(facts.problem, study.device, all);
    Configuration in_effect;
    for (const Values::Entry& entry : all) {
      const auto rules_out = [&](const spec::Parameter& parameter) {
        return parameter.name == entry.first && parameter.when && !parameter.when->holds(scope);
      };
      if (std::none_of(space.parameters.begin(), space.parameters.end(), rules_out)) {
        in_effect.set(entry.first, entry.second);
      }
    }
    return in_effect;
  } catch (const InputError&) {
    return all;  // the space has gained a name since
  }
}

void rate_winner(const Study& study, ProblemFacts& facts) {
  facts.in_effect = parameters_in_effect(study, facts);
  if (study.stored) {
    facts.gb_per_s = rate(study, facts, study.stored->space.bytes);
    facts.gflop_per_s = rate(study, facts, study.stored->space.flops);
  }
  if (facts.result == nullptr) return;
  const Result& result = *facts.result;
  const Timing& best = facts.winner->timing;
  if (result.copy_gb_per_s > 0) facts.bandwidth_share = facts.gb_per_s / result.copy_gb_per_s;
  for (const Row* row : facts.rows) {
    if (!row->retimed) continue;
    if (row != facts.winner && row->timing.ties(best)) ++facts.ties;
    if (result.baseline && study.table.configuration(*row) == result.baseline->parameters) {
      facts.baseline = row;
      if (best.time_us > 0) facts.speedup = row->timing.time_us / best.time_us;
    }
  }
}

std::vector<std::string> rewrites_of_winner(const TrialTable& table, const ProblemFacts& facts) {
  try {
    return describe_rewrites(table.configuration(*facts.winner), [&](const Configuration& wanted) {
      const auto found = std::ranges::find_if(facts.rows, [&](const Row* row) {
        return row->ok() && table.configuration(*row) == wanted;
      });
      return found == facts.rows.end() ? std::nullopt : std::optional((*found)->timing.time_us);
    });
  } catch (const InputError&) {
    return {};  // a newer release has stored rewrites that this one does not know
  }
}

void analyse(const Study& study, ProblemFacts& facts,
             std::span<const StoredExplanation> explanations) {
  const TrialTable& table = study.table;
  facts.winner = best_of(facts.rows);
  facts.trials =
      std::max<std::uint64_t>(facts.rows.size(), facts.result ? facts.result->trials : 0);
  if (facts.result) facts.space_size = facts.result->space_size;
  if (facts.winner) rate_winner(study, facts);
  facts.command = tune_command(study, facts.problem);
  facts.failures = group_failures(table, facts);
  facts.explanations = find_explanations(study, facts, explanations);
  if (facts.winner) facts.rewrites = rewrites_of_winner(table, facts);
  // The search for rewrites follows one variant, so it would skew what is said of the parameters.
  const Rows all = facts.rows;
  std::erase_if(facts.rows, [&](const Row* row) { return table.is_rewritten(*row); });
  facts.verdicts = find_verdicts(study, facts);
  sort_explanations(study, facts);
  facts.roofline = find_roofline(study, facts);
  facts.influences = find_influences(table, facts.rows);
  if (facts.influences.size() >= 2) {
    facts.heat_map =
        make_heat_map(table, facts.rows, facts.influences[0].column, facts.influences[1].column);
  }
  facts.rows = all;
  facts.histogram = make_histogram(facts.rows);
  facts.progress = find_progress(facts.rows);
}

bool is_sample(const Study& study, const Problem& problem) {
  return study.stored && std::ranges::any_of(study.stored->rules, [&](const Rule& rule) {
           ProblemRange range{rule.result.problem, rule.extents};
           for (const std::string& name : rule.computed)
             range.computed.emplace_back(name, Expression());
           return range.holds(problem);
         });
}

void find_problems(Study& study, const std::string& current,
                   std::span<const StoredExplanation> explanations) {
  TrialTable& table = study.table;
  std::unordered_map<std::string, const Result*> results;
  for (const Result& result :
       study.stored ? std::span(study.stored->results) : std::span<Result>()) {
    results.try_emplace(result.problem.key(), &result);
  }
  for (const Problem& problem : table.problems.items())
    study.problems.push_back({problem, results[problem.key()]});
  for (Row& row : table.rows) {
    study.problems[row.problem].rows.push_back(&row);
    row.stale = true;
  }
  for (ProblemFacts& facts : study.problems) {
    choose_rows(table, current, facts);
    for (const Row* row : facts.rows) table.rows[row - table.rows.data()].stale = facts.stale;
  }
  // A range's many sizes are samples for its rule, and only the first stands for them where none
  // has a result of its own.
  const bool any_has_result = study.stored && !study.stored->results.empty();
  std::erase_if(study.problems, [&, is_first = true](const ProblemFacts& facts) mutable {
    const bool stands_in = std::exchange(is_first, false) && !any_has_result;
    return !facts.result && !stands_in && is_sample(study, facts.problem);
  });
  for (ProblemFacts& facts : study.problems) analyse(study, facts, explanations);
  std::sort(study.problems.begin(), study.problems.end(),
            [](const auto& a, const auto& b) { return sorts_before(a.problem, b.problem); });
}

std::vector<std::string> find_notes(const Study& study, bool has_journal) {
  std::vector<std::string> notes;
  if (!has_journal) notes.emplace_back("There is no journal, so only the finalists are shown.");
  if (!study.stored) return notes;
  for (const spec::Argument& argument : study.stored->space.arguments) {
    const auto* texture = argument.as<spec::Texture>();
    if (texture && texture->style.layout != TextureStyle::Layout::linear) {
      notes.emplace_back(
          "The times of variants with 2D or 3D textures or surfaces leave out copying the input "
          "into an array or into "
          "pitched memory.");
      break;
    }
  }
  return notes;
}

}  // namespace

const ProblemFacts* Study::find(const Problem& problem) const {
  const auto found = std::find_if(problems.begin(), problems.end(),
                                  [&](const ProblemFacts& one) { return one.problem == problem; });
  return found == problems.end() ? nullptr : &*found;
}

std::unique_ptr<Study> make_study(const CacheEntry& entry, const Warn& warn) {
  auto study = std::make_unique<Study>();
  study->name = entry.name;
  study->device.name = entry.device;
  study->stored = read_winners(entry.winners, warn);
  scan_journal(entry.journal, warn, [&](Trial&& trial) { study->table.add(trial); });
  const bool has_journal = !study->table.rows.empty();

  std::string current;  // the source's fingerprint; empty where nothing says
  if (const auto& stored = study->stored) {
    study->device = stored->device;
    current = fingerprint_at_hand(*stored, entry.cache()).value_or(stored->fingerprint);
    for (const Result& result : stored->results) add_finalists(study->table, result);
    for (const Rule& rule : stored->rules) {
      study->rules.push_back(map_rule(rule));
      if (has_journal) continue;
      Result stand_in = rule.result;
      stand_in.problem = rule.result.ranking.front().timed_at;
      add_finalist(study->table, stand_in, rule.result.ranking.front());
    }
  }
  find_problems(*study, current, read_explanations(entry, warn));
  if (study->problems.empty()) return nullptr;
  study->sweeps = find_sweeps(*study);
  study->notes = find_notes(*study, has_journal);
  return study;
}

}  // namespace varitune::report
