#include "tools/formats/export/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include <varitune/error.hpp>

#include "core/space/automatic.hpp"
#include "core/space/domain.hpp"
#include "core/store/cache.hpp"
#include "core/store/similarity.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

using Entries = std::vector<CacheEntry>;

std::vector<std::string> distinct(const Entries& entries, std::string CacheEntry::*field) {
  std::set<std::string> names;
  for (const CacheEntry& entry : entries) names.insert(entry.*field);
  return {names.begin(), names.end()};
}

void keep_space(Entries& entries, const std::optional<std::string>& name) {
  const std::vector<std::string> stored = distinct(entries, &CacheEntry::name);
  if (!name && stored.size() > 1) {
    throw InputError(fmt::format("choose a space with --space: {}", join(stored, ", ")));
  }
  std::erase_if(entries, [&](const CacheEntry& entry) { return name && entry.name != *name; });
  if (entries.empty()) {
    throw InputError(fmt::format("no results of '{}' are stored; there are some of {}",
                                 name.value_or(""), join(stored, ", ")));
  }
}

void keep_device(Entries& entries, const std::string& name) {
  const std::vector<std::string> stored = distinct(entries, &CacheEntry::device);
  const std::vector<std::string> named = stored_devices_named(entries, name);
  std::erase_if(entries, [&](const CacheEntry& entry) {
    return std::ranges::count(named, entry.device) == 0;
  });
  if (entries.empty()) {
    throw InputError(fmt::format("--device: no results are stored for '{}'; there are some for {}",
                                 name, join(stored, ", ")));
  }
}

Entries select_entries(const Selection& selection) {
  Entries entries = list_caches(selection.caches);
  if (entries.empty()) {
    throw InputError(fmt::format("{}: no results are stored here; tune first, or give --cache-dir",
                                 selection.caches.front().string()));
  }
  keep_space(entries, selection.space);
  if (selection.device) keep_device(entries, *selection.device);
  return entries;
}

/// The entry's winners, or where those are of other sources, a namesake's that are of these.
std::optional<Winners> read_own_winners(const CacheEntry& entry, const Selection& selection,
                                        const Warn& warn) {
  std::optional<Winners> winners = read_winners(entry.winners, warn);
  if (!selection.fingerprint || (winners && winners->fingerprint == selection.fingerprint))
    return winners;
  for (const Path& file : namesake_files(entry.winners)) {
    std::optional<Winners> other = read_winners(file, warn);
    if (other && other->fingerprint == selection.fingerprint) return other;
  }
  return winners;
}

std::string problems_of(const Winners& winners) {
  std::vector<std::string> problems;
  problems.reserve(winners.results.size());
  for (const Result& result : winners.results) problems.push_back(result.problem.quoted_text());
  return join(problems, "\n  ");
}

void warn_if_stale(const Winners& winners, const CacheEntry& entry, const Warn& warn) {
  const auto fingerprint = fingerprint_at_hand(winners, entry.cache());
  if (fingerprint && *fingerprint != winners.fingerprint) {
    warn(fmt::format("{}: the source has changed since it was tuned", entry.winners.string()));
  }
}

std::string subject_of(const Result& result, const Winners& winners) {
  return fmt::format("{} {{{}}} on {}", winners.space.name, result.problem.text(),
                     winners.device.name);
}

/// The space as it now is, or else as it was last tuned.
Space current_space(const Selection& selection, const Winners& winners, const CacheEntry& entry) {
  if (selection.current) return *selection.current;
  const std::optional<Bundle> bundle = bundle_at_hand(winners, entry.cache());
  return bundle ? bundle->space : winners.space;
}

/// Passes over the finalists that are rewritten, or that `space` no longer allows, as a lookup
/// does. False if none is left.
bool keep_allowed(Result& result, const Winners& winners, const Space& space, const Warn& warn) {
  std::vector<Finalist>& ranking = result.ranking;
  std::erase_if(ranking, [](const Finalist& each) { return is_rewritten(each.parameters); });
  for (; !ranking.empty(); ranking.erase(ranking.begin())) {
    const Configuration& parameters = ranking.front().parameters;
    std::optional<std::string> reason;
    try {
      reason = violation(space, space.complete(result.problem), winners.device, parameters);
    } catch (const InputError& error) {
      reason = error.what();
    }
    if (!reason) return true;
    warn(fmt::format("{}: {} is left out: {}", subject_of(result, winners), parameters.text(" "),
                     *reason));
  }
  return false;
}

bool is_fit(const Result& result, const Winners& winners, const Space& space, const Warn& warn) {
  const std::string subject = subject_of(result, winners);
  if (result.ranking.empty()) {
    warn(subject + " is left out: no variant worked");
    return false;
  }
  if (result.fingerprint != winners.fingerprint) {
    warn(subject + " is left out: the source has changed since it was tuned");
    return false;
  }
  if (const auto reason = result.why_withheld(space)) {
    warn(fmt::format("{} is left out: {}", subject, *reason));
    return false;
  }
  if (!result.validated) warn(subject + " is unvalidated");
  return true;
}

const Result& select_result(const Winners& winners, const Problem& wanted) {
  if (const Result* exact = winners.find(wanted)) return *exact;
  const auto matches = [&](const Result& result) { return has_values(result.problem, wanted); };
  if (std::count_if(winners.results.begin(), winners.results.end(), matches) != 1) {
    throw InputError(fmt::format("this format holds one problem; choose it with --problem:\n  {}",
                                 problems_of(winners)));
  }
  return *std::find_if(winners.results.begin(), winners.results.end(), matches);
}

}  // namespace

ExportedWinners select_winners(const Selection& selection, const Warn& warn) {
  ExportedWinners selected;
  std::string stored;
  const Entries entries = select_entries(selection);
  for (const CacheEntry& entry : entries) {
    std::optional<Winners> winners = read_own_winners(entry, selection, warn);
    if (!winners) continue;
    const auto at_hand = selection.fingerprint ? selection.fingerprint
                                               : fingerprint_at_hand(*winners, entry.cache());
    winners->fingerprint = at_hand.value_or(winners->fingerprint);
    stored = "; stored are:\n  " + problems_of(*winners);
    const Space space = current_space(selection, *winners, entry);
    Winners& known = selected.known.emplace_back(*winners);
    const auto is_stale = [&](const Result& each) { return each.fingerprint != known.fingerprint; };
    std::erase_if(known.results, is_stale);
    std::erase_if(known.rules, [&](const Rule& rule) { return is_stale(rule.result); });
    for (Result& result : std::exchange(winners->results, {})) {
      if (has_values(result.problem, selection.problem) && is_fit(result, *winners, space, warn) &&
          keep_allowed(result, *winners, space, warn)) {
        winners->results.push_back(std::move(result));
      }
    }
    std::erase_if(winners->rules, [&](const Rule& rule) {
      return !selection.problem.empty() || !is_fit(rule.result, *winners, space, warn);
    });
    winners->space = space;
    if (!winners->results.empty() || !winners->rules.empty())
      selected.offered.push_back(*std::move(winners));
  }
  if (selected.offered.empty()) {
    const bool by_problem = !selection.problem.empty();
    throw InputError(fmt::format("'{}' has no winner{}", entries.front().name,
                                 by_problem ? " for " + selection.problem.text() + stored : ""));
  }
  return selected;
}

TuningRun select_run(const Selection& selection, const Warn& warn) {
  const Entries entries = select_entries(selection);
  if (entries.size() > 1) {
    throw InputError(fmt::format("this format holds one device; choose it with --device: {}",
                                 join(distinct(entries, &CacheEntry::device), ", ")));
  }
  const CacheEntry& entry = entries.front();
  const std::optional<Winners> winners = read_own_winners(entry, selection, warn);
  if (!winners) {
    throw InputError(fmt::format("{}: no run has finished; run `tune` again, which resumes it",
                                 entry.journal.string()));
  }
  warn_if_stale(*winners, entry, warn);
  const Result& result = select_result(*winners, selection.problem);
  if (!result.validated) warn("these results are unvalidated: no reference checked them");

  TuningRun run{winners->device, winners->space, result.problem, read_journal(entry.journal, warn)};
  std::erase_if(run.trials, [&](const Trial& trial) {
    return trial.context != result.context || is_rewritten(trial.parameters);
  });
  if (run.trials.empty()) {
    throw InputError(fmt::format("{}: the trials behind the stored winner are not there",
                                 entry.journal.string()));
  }
  return run;
}

}  // namespace varitune
