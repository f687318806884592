#include "core/store/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include <varitune/error.hpp>

#include "core/store/explanations.hpp"
#include "core/store/journal_file.hpp"
#include "core/store/journal_line.hpp"
#include "core/store/known_failures.hpp"
#include "core/store/winners_text.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

/// A trial as its text, so that keys from later releases survive.
struct Line {
  /// A wrong result may show only now and then, so no other machine's success overrules it.
  enum class Weight { to_retry, usual, incorrect } weight;
  std::int64_t finished;
  std::size_t size;  // of one trial's lines, the longest has its counters
  std::string text;
  std::string context;

  auto operator<=>(const Line&) const = default;
};

using Lines = std::unordered_map<std::string, Line>;  // by trial key

Lines read_lines(const Path& journal, const Warn& warn) {
  Lines lines;
  scan_lines(journal, warn, [&](std::string_view text, Trial&& trial) {
    Line::Weight weight = trial.outcome.retry ? Line::Weight::to_retry : Line::Weight::usual;
    if (is_incorrect(trial.outcome)) weight = Line::Weight::incorrect;
    Line& kept = lines[trial_key(trial.context, trial.parameters)];
    if (supersedes(trial.outcome, kept.weight == Line::Weight::incorrect)) {
      kept = {weight, trial.finished, text.size(), std::string(text), trial.context};
    }
  });
  return lines;
}

void join_lines(Lines& into, Lines from) {
  into.merge(from);  // leaves the keys that both have
  for (auto& [key, line] : from) {
    if (Line& kept = into.at(key); kept < line) kept = std::move(line);
  }
}

std::string format_lines(const Lines& lines) {
  std::vector<const Line*> sorted;
  sorted.reserve(lines.size());
  for (const auto& [key, line] : lines) sorted.push_back(&line);
  std::sort(sorted.begin(), sorted.end(), [](const Line* a, const Line* b) {
    return std::tie(a->finished, a->text) < std::tie(b->finished, b->text);
  });
  std::string text;
  for (const Line* line : sorted) text.append(line->text).push_back('\n');
  return text;
}

/// Our text and theirs, where git has left conflict markers.
std::optional<std::array<std::string, 2>> conflicting_texts(std::string_view text) {
  enum class Part { both, ours, base, theirs } part = Part::both;
  std::array<std::string, 2> sides;
  bool has_markers = false;
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("<<<<<<<")) {
      part = Part::ours;
      has_markers = true;
    } else if (line.starts_with("|||||||")) {
      part = Part::base;
    } else if (line.starts_with("=======")) {
      part = Part::theirs;
    } else if (line.starts_with(">>>>>>>")) {
      part = Part::both;
    } else {
      if (part == Part::both || part == Part::ours) sides[0].append(line).push_back('\n');
      if (part == Part::both || part == Part::theirs) sides[1].append(line).push_back('\n');
    }
  }
  return has_markers ? std::optional(std::move(sides)) : std::nullopt;
}

/// Adds both sides of a winners file that has conflict markers. False where it has none.
bool add_conflicting(std::vector<Winners>& files, const Path& path) {
  std::error_code ignored;
  if (!is_regular_file(path, ignored)) return false;
  const auto sides = conflicting_texts(read_file(path));
  if (!sides) return false;
  for (const std::string& side : *sides) {
    auto parsed = parse_winners(side, path);
    if (const Damage* damage = std::get_if<Damage>(&parsed)) {
      throw InputError(fmt::format(
          "{}: it has git's conflict markers, and one side is not a whole file: {}. Get each side "
          "with `git show :2:FILE` and `:3:FILE`, and join them with `tune merge --into`",
          path.string(), damage->cause));
    }
    files.push_back(std::get<Winners>(std::move(parsed)));
  }
  return true;
}

/// The file whose source counts as current: the source at hand, else the one tuned last.
const Winners& current_file(const std::vector<Winners>& files, const std::optional<Path>& cache) {
  std::set<std::string> at_hand;
  for (const Winners& file : files) {
    if (const auto fingerprint = cache ? fingerprint_at_hand(file, *cache) : std::nullopt)
      at_hand.insert(*fingerprint);
  }
  const auto standing = [&](const Winners& file) {
    Winners head = file;
    head.results.clear();
    return std::tuple(at_hand.contains(file.fingerprint), file.tuned, format_winners(head));
  };
  return *std::max_element(files.begin(), files.end(), [&](const Winners& a, const Winners& b) {
    return standing(a) < standing(b);
  });
}

/// The latest first.
KnownFailures failures_in(const Lines& lines) {
  std::vector<const Line*> incorrect;
  for (const auto& [key, line] : lines) {
    if (line.weight == Line::Weight::incorrect) incorrect.push_back(&line);
  }
  std::ranges::sort(incorrect, [](const Line* a, const Line* b) { return *b < *a; });
  KnownFailures failures;
  for (const Line* line : incorrect) failures.add(*parse_line(line->text).trial);
  return failures;
}

/// Of two results for one problem that were checked alike, the one that stands higher is kept.
auto standing(const Result& result, const Winners& head) {
  const bool current = result.fingerprint == head.fingerprint;
  const Timing* best = result.ranking.empty() ? nullptr : &result.ranking.front().timing;
  const bool comparable = current && best && best->cold == (head.space.cache == CacheMode::cold);
  Result uncounted = result;
  uncounted.trials = 0;
  return std::tuple(current, best != nullptr, result.validated, result.check_level, result.trusted,
                    comparable, comparable ? -best->time_us : 0.0, result.finished,
                    format_result(uncounted), result.trials);
}

/// One problem's results as one. The check at hand decides, or else the latest, since a looser
/// one lets faster variants through.
Result join_results(std::vector<Result> results, const Winners& head,
                    const std::string& check_at_hand) {
  const std::string check =
      std::ranges::max(results, {}, [&](const Result& result) {
        return std::tuple(result.fingerprint == head.fingerprint,
                          !result.check.empty() && result.check == check_at_hand, result.finished,
                          result.check);
      }).check;
  std::erase_if(results, [&](const Result& result) { return result.check != check; });
  return std::ranges::max(results, {}, [&](const Result& each) { return standing(each, head); });
}

/// For each range, the best of the rules, with all that any of them found incorrect.
std::vector<Rule> join_rules(const std::vector<Winners>& files, const Winners& head) {
  std::map<std::string, std::vector<Rule>> by_range;
  for (const Winners& file : files) {
    for (const Rule& rule : file.rules)
      by_range[range_text(rule.result.problem, rule.extents)].push_back(rule);
  }
  std::vector<Rule> joined;
  for (const auto& [range, rules] : by_range) {
    const std::string latest_check = std::ranges::max(rules, {}, [](const Rule& rule) {
                                       return std::pair(rule.result.finished, rule.result.check);
                                     }).result.check;
    Result& kept = joined
                       .emplace_back(std::ranges::max(
                           rules, {},
                           [&](const Rule& rule) {
                             const Result& own = rule.result;
                             return std::tuple(own.fingerprint == head.fingerprint, own.validated,
                                               own.check == latest_check, rule.sizes, own.finished,
                                               rule.request);
                           }))
                       .result;
    for (const Rule& other : rules) {
      for (const Configuration& wrong : other.result.incorrect) {
        if (!kept.lists_as_incorrect(wrong) && other.result.check == kept.check)
          kept.incorrect.push_back(wrong);
      }
    }
  }
  return joined;
}

/// The sources at hand are those that can be found from `cache`.
Winners join_winners(std::vector<Winners> files, const Lines& lines,
                     const std::optional<Path>& cache) {
  Winners joined = current_file(files, cache);
  const std::optional<Bundle> at_hand = cache ? bundle_at_hand(joined, *cache) : std::nullopt;
  const std::string check = at_hand ? check_fingerprint(*at_hand) : "";
  const KnownFailures journalled = failures_in(lines);
  KnownFailures known = journalled;
  for (const Winners& file : files) {
    for (const Result& result : file.results) known.add(result);
  }
  std::map<std::string, std::vector<Result>> by_problem;
  for (Winners& file : files) {
    for (Result& result : file.results) {
      known.strike_from(result);
      by_problem[result.problem.key()].push_back(std::move(result));
    }
  }
  joined.results.clear();
  for (auto& [key, results] : by_problem) {
    joined.results.push_back(join_results(std::move(results), joined, check));
  }
  joined.rules = join_rules(files, joined);
  // The journal may hold failures from runs that never stored a result.
  for (const Trial& trial : journalled.all()) {
    const Result* result = joined.find(trial.problem);
    const bool is_known = result && result->lists_as_incorrect(trial.parameters);
    if (trial.fingerprint == joined.fingerprint && !is_known) joined.strike(trial);
  }

  std::map<std::string_view, std::uint64_t> trials;  // by context
  for (const auto& [key, line] : lines) ++trials[line.context];
  for (Result& result : joined.results)
    result.trials = std::max(result.trials, trials[result.context]);
  return joined;
}

void publish(const Winners& joined, Merged& merged) {
  write_winners(merged.entry.winners, joined);
  merged.results = joined.results.size();
  for (const Result& result : joined.results) {
    merged.stale_results += result.fingerprint != joined.fingerprint;
  }
}

/// Joins each space's files apart. The current space gets the winners file.
void publish_each(std::vector<Winners> files, const Lines& lines, Merged& merged) {
  for (bool is_first = true; !files.empty(); is_first = false) {
    const Winners head = current_file(files, merged.entry.cache());
    const auto alike = std::ranges::stable_partition(
        files, [&](const Winners& file) { return are_namesakes(file, head); });
    const Winners joined = join_winners({alike.begin(), alike.end()}, lines, merged.entry.cache());
    files.erase(alike.begin(), alike.end());
    const Path place = place_among_namesakes(merged.entry.winners, joined);
    if (is_first) {
      publish(joined, merged);
      std::filesystem::remove(place);
    } else {
      write_winners(place, joined);
    }
  }
}

void add_namesakes(std::vector<Winners>& files, const CacheEntry& entry, const Warn& warn) {
  for (const Path& path : namesake_files(entry.winners)) {
    if (auto file = read_winners(path, warn)) files.push_back(std::move(*file));
  }
}

Merged merge_entry(const std::vector<Path>& sources, const CacheEntry& entry, const Warn& warn) {
  Lines lines;
  std::vector<Winners> files;
  for (const Path& source : sources) {
    const CacheEntry from = cache_entry(source, entry.device, entry.name);
    join_lines(lines, read_lines(from.journal, warn));
    add_namesakes(files, from, warn);
    if (add_conflicting(files, from.winners)) continue;
    if (auto file = read_winners(from.winners, warn)) files.push_back(std::move(*file));
  }
  Merged merged{entry};
  if (lines.empty() && files.empty()) return merged;

  const JournalLock lock(entry.journal);
  Lines own = read_lines(entry.journal, warn);
  const std::size_t had = own.size();
  join_lines(lines, std::move(own));
  if (!add_conflicting(files, entry.winners)) {
    if (auto file = claim_winners(entry.winners, warn)) files.push_back(std::move(*file));
  }
  add_namesakes(files, entry, warn);
  merged.trials = lines.size();
  merged.new_trials = lines.size() - had;

  publish_each(std::move(files), lines, merged);
  // Last, because the lock does not pass to the file that replaces the journal.
  write_file(entry.journal, format_lines(lines), Durability::on_disk);
  return merged;
}

}  // namespace

std::vector<Merged> merge_caches(const std::vector<Path>& sources, const Path& target,
                                 const Warn& warn) {
  for (const Path& source : sources) {
    if (!list_caches({source}).empty()) continue;
    std::error_code ignored;
    throw InputError(fmt::format("{}: {}", source.string(),
                                 std::filesystem::exists(source, ignored)
                                     ? "not a cache: it holds no <device>/<name>.json or journal"
                                     : "there is no such folder"));
  }
  std::vector<Merged> merged;
  for (const CacheEntry& found : list_caches(sources)) {
    const CacheEntry entry = cache_entry(target, found.device, found.name);
    Merged one = merge_entry(sources, entry, warn);
    for (const Path& source : sources) {
      merge_explanations(cache_entry(source, found.device, found.name), entry, warn);
    }
    if (one.trials + one.results > 0) merged.push_back(std::move(one));
  }
  return merged;
}

Merged merge_winners_files(std::vector<Path> sources, const Path& target) {
  if (std::error_code ignored; exists(target, ignored)) sources.insert(sources.begin(), target);
  std::vector<Winners> files;
  for (const Path& source : sources) {
    if (!add_conflicting(files, source)) {
      auto parsed = parse_winners(read_file(source), source);
      if (const Damage* damage = std::get_if<Damage>(&parsed)) {
        throw InputError(fmt::format("{}: not a winners file: {}", source.string(), damage->cause));
      }
      files.push_back(std::get<Winners>(std::move(parsed)));
    }
    const Winners &first = files.front(), &last = files.back();
    if (last.space.name != first.space.name || last.device.slug() != first.device.slug()) {
      throw InputError(fmt::format("{}: it is about {} on {}, but {} is about {} on {}",
                                   source.string(), last.space.name, last.device.name,
                                   sources.front().string(), first.space.name, first.device.name));
    }
  }
  Merged merged{{files.at(0).device.slug(), files.at(0).space.name, target}};
  // While git merges, the sources on disk may still be those of either side.
  publish(join_winners(std::move(files), {}, std::nullopt), merged);
  return merged;
}

}  // namespace varitune
