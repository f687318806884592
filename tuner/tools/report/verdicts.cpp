// Compares the values of each parameter like for like, and puts the outcome into words.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <unordered_map>
#include "core/support/text.hpp"
#include "tools/report/facts.hpp"
#include "tools/report/wording.hpp"

namespace varitune::report {
namespace {

/// A number says little without its parameter's name.
std::string name_of(const std::string& parameter, const Value& value) {
  return value.is_string() ? value.text() : parameter + '=' + value.text();
}

/// The first cause of a stored explanation, after a space.
std::string reason(const Study& study, const ProblemFacts& facts, const Row& slower,
                   const Row& leader) {
  if (facts.explanations.empty()) return "";
  const Configuration slow = study.table.configuration(slower),
                      fast = study.table.configuration(leader);
  for (const Explanation& each : facts.explanations) {
    if (each.alone || each.slower.parameters != slow || each.faster.parameters != fast) continue;
    if (!is_among(each.causes.front().cause, "unknown no_difference"))
      return ' ' + each.causes.front().text;
  }
  return "";
}

/// Without its full stop.
std::string comparison(const std::string& parameter, const Contender& one, const Contender& leader,
                       bool searched_all) {
  constexpr std::size_t few = 5;
  const std::string name = name_of(parameter, one.value), other = name_of(parameter, leader.value);
  const std::string trials = plural(one.trials, "trial");
  if (one.best == nullptr) {
    return fmt::format("{} failed in {}", name,
                       one.trials == 1 ? "its one trial" : "all " + trials);
  }
  const std::string basis =
      one.best->retimed == leader.best->retimed
          ? ""
          : fmt::format(" ({} has only a screening time)", one.best->retimed ? other : name);
  if (one.ties) return fmt::format("{} ties with {}{}", name, other, basis);
  if (one.ratio < 1) {
    return fmt::format("{} had a shorter time once, in screening, but {} won the final round", name,
                       other);
  }
  return fmt::format("{} is {} slower than {}{}{}", name, format_ratio(one.ratio), other, basis,
                     searched_all || one.trials >= few ? "" : " (in only " + trials + ')');
}

bool is_slower(const Contender& one) { return one.ratio > 1 && !one.ties; }

/// Nothing where there is nothing to compare. `is_exact` says that no better trial can be missing.
std::optional<Contest> hold_contest(const Study& study, const ProblemFacts& facts, Index column,
                                    Values within, const Rows& rows, bool is_exact = false) {
  Contest contest{std::move(within)};
  auto& all = contest.contenders;
  for (const auto& [value, members] : study.table.group(rows, column)) {
    all.push_back({value, members.size(), best_of(members)});
  }
  std::stable_sort(all.begin(), all.end(), [](const Contender& a, const Contender& b) {
    return a.best != nullptr && (b.best == nullptr || is_better(*a.best, *b.best));
  });
  if (all.size() < 2 || all[0].best == nullptr || all[0].best->timing.time_us <= 0) {
    return std::nullopt;
  }
  constexpr std::size_t most_numbers = 16;
  if (!all[0].value.is_string() && all.size() > most_numbers) all.resize(most_numbers);
  const Timing& leading = all[0].best->timing;
  const bool searched_all =
      is_exact ||
      (facts.space_size > 0 && static_cast<double>(facts.rows.size()) >= facts.space_size);
  for (Contender& one : all) {
    if (one.best != nullptr) {
      one.ratio = one.best->timing.time_us / leading.time_us;
      one.ties = std::abs(one.ratio - 1) < 0.005 || one.best->timing.ties(leading);
    }
    if (&one == all.data()) continue;
    contest.sentences.push_back(
        comparison(study.table.columns[column].name, one, all[0], searched_all) + '.' +
        (is_slower(one) ? reason(study, facts, *one.best, *all[0].best) : ""));
  }
  return contest;
}

const Expression* condition_of(const Study& study, Index column) {
  if (!study.stored) return nullptr;
  for (const spec::Parameter& parameter : study.stored->space.parameters) {
    if (parameter.name == study.table.columns[column].name && parameter.when) {
      return &*parameter.when;
    }
  }
  return nullptr;
}

/// A parameter that exists only for some values of `column` is part of them, not a peer.
bool belongs_to(const Study& study, Index other, Index column) {
  const Expression* when = condition_of(study, other);
  return when != nullptr && std::count(when->names().begin(), when->names().end(),
                                       study.table.columns[column].name) > 0;
}

using Group = std::pair<Values, Rows>;

/// Splits rows by each combination of the other string parameters.
std::vector<Group> alike(const Study& study, const Rows& rows, Index column) {
  std::vector<Group> groups{{{}, rows}};
  for (const Index other : string_columns(study.table)) {
    if (other == column || belongs_to(study, other, column)) continue;
    if (study.table.group(rows, other).size() < 2) continue;
    std::vector<Group> finer;
    for (const auto& [within, members] : groups) {
      for (auto& [value, part] : study.table.group(members, other)) {
        finer.emplace_back(within, std::move(part))
            .first.set(study.table.columns[other].name, value);
      }
    }
    groups = std::move(finer);
  }
  return groups;
}

/// The rows that differ in this column alone, around the best row that has any such sibling.
Rows best_siblings(const TrialTable& table, const Rows& rows, Index column) {
  std::unordered_map<std::u32string, Rows> families;
  for (const Row* row : rows) {
    std::u32string others;
    for (Index at = 0; at < table.columns.size(); ++at)
      others += static_cast<char32_t>(at == column ? none : row->value(at));
    families[others].push_back(row);
  }
  const Rows* chosen = nullptr;
  const Row* best = nullptr;
  for (const auto& [others, family] : families) {
    const Row* head = family.size() > 1 ? best_of(family) : nullptr;
    if (head == nullptr) continue;
    if (best == nullptr || is_better(*head, *best) || (!is_better(*best, *head) && head < best)) {
      best = head, chosen = &family;
    }
  }
  return chosen != nullptr ? *chosen : Rows();
}

bool has_clear_leader(const Contest& contest) {
  const Contender& second = contest.contenders[1];
  return second.best == nullptr || is_slower(second);
}

std::string summarise(const std::string& parameter, const std::vector<Contest>& contests) {
  const Contest& first = contests.front();
  if (contests.size() == 1) {
    const std::string where = first.within.empty() ? "" : " with " + first.within.text(", ");
    if (!has_clear_leader(first)) return "No value is clearly fastest" + where + '.';
    return name_of(parameter, first.contenders[0].value) + " is fastest" + where + '.';
  }
  std::map<Value, std::size_t> wins, entries;
  std::size_t ties = 0;
  for (const Contest& contest : contests) {
    ++(has_clear_leader(contest) ? wins[contest.contenders[0].value] : ties);
    for (const Contender& one : contest.contenders) ++entries[one.value];
  }
  if (wins.empty()) return "Like for like, no value is clearly fastest.";
  std::vector<std::pair<Value, std::size_t>> ranked(wins.begin(), wins.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  std::string text = fmt::format("Like for like, {} is fastest in {} of its {}",
                                 name_of(parameter, ranked[0].first), ranked[0].second,
                                 plural(entries[ranked[0].first], "comparison"));
  for (std::size_t at = 1; at < ranked.size(); ++at) {
    text += fmt::format(", {} in {} of {}", name_of(parameter, ranked[at].first), ranked[at].second,
                        entries[ranked[at].first]);
  }
  return text + (ties == 0   ? "."
                 : ties == 1 ? "; one is a tie."
                             : fmt::format("; {} are ties.", ties));
}

std::optional<Verdict> find_verdict(const Study& study, const ProblemFacts& facts, Index column,
                                    bool is_string) {
  Verdict verdict{study.table.columns[column].name};
  const std::vector<Group> groups = alike(study, facts.rows, column);
  for (const auto& [within, rows] : groups) {
    const Rows siblings = is_string ? Rows() : best_siblings(study.table, rows, column);
    if (auto contest = hold_contest(study, facts, column, within,
                                    siblings.empty() ? rows : siblings, !siblings.empty())) {
      verdict.contests.push_back(std::move(*contest));
    }
  }
  std::stable_sort(verdict.contests.begin(), verdict.contests.end(), [](auto& a, auto& b) {
    return is_better(*a.contenders[0].best, *b.contenders[0].best);
  });
  if (!verdict.contests.empty()) verdict.summary = summarise(verdict.parameter, verdict.contests);

  // Where its condition fails, a parameter has its default, which would win trials not its own.
  if (is_string && groups.size() > 1 && condition_of(study, column) == nullptr) {
    if (auto overall = hold_contest(study, facts, column, {}, facts.rows)) {
      const auto& leaders = overall->contenders;
      const std::string lead =
          !has_clear_leader(*overall)
              ? fmt::format("Overall, {} and {} tie.", leaders[0].value.text(),
                            leaders[1].value.text())
              : fmt::format("Overall, {} is fastest.", leaders[0].value.text());
      verdict.summary = trim(lead + ' ' + verdict.summary);
      verdict.contests.push_back(std::move(*overall));
    }
  }
  if (verdict.contests.empty()) return std::nullopt;
  return verdict;
}

}  // namespace

std::vector<Index> string_columns(const TrialTable& table) {
  std::vector<Index> found;
  for (Index at = 0; at < table.columns.size(); ++at) {
    const std::vector<Value>& values = table.columns[at].values;
    if (values.size() > 1 &&
        std::any_of(values.begin(), values.end(), std::mem_fn(&Value::is_string))) {
      found.push_back(at);
    }
  }
  std::stable_partition(found.begin(), found.end(), [&](Index at) {
    const std::vector<Value>& values = table.columns[at].values;
    return std::any_of(values.begin(), values.end(), [](const Value& value) {
      return to_lower(value.text()).starts_with("shared");
    });
  });
  return found;
}

std::vector<Verdict> find_verdicts(const Study& study, const ProblemFacts& facts) {
  std::vector<Verdict> verdicts;
  const std::vector<Index> strings = string_columns(study.table);
  const auto add = [&](Index column, bool is_string) {
    if (auto verdict = find_verdict(study, facts, column, is_string))
      verdicts.push_back(std::move(*verdict));
  };
  for (const Index column : strings) add(column, true);
  for (Index column = 0; column < study.table.columns.size(); ++column) {
    if (study.table.columns[column].values.size() > 1 && std::ranges::count(strings, column) == 0)
      add(column, false);
  }
  return verdicts;
}

}  // namespace varitune::report
