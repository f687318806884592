// Which pairs of variants a report explains, and which stored explanations still hold.

#include <algorithm>
#include <set>

#include "tools/report/facts.hpp"

namespace varitune::report {

std::vector<Explanation> find_explanations(const Study& study, const ProblemFacts& facts,
                                           std::span<const StoredExplanation> stored) {
  std::vector<Explanation> found;
  std::set<std::string> valid;
  for (const auto& [context, finished, explanation] : stored) {
    if (facts.rows.empty() || context != study.table.hashes[facts.rows.front()->context]) continue;
    for (const Row* row : valid.empty() ? timed(facts.rows) : Rows()) {
      valid.insert(study.table.configuration(*row).key());
    }
    if (valid.contains(explanation.slower.parameters.key()) &&
        (explanation.alone || valid.contains(explanation.faster.parameters.key()))) {
      found.push_back(explanation);
    }
  }
  return found;
}

std::vector<VariantPair> pairs_worth_explaining(const Study& study, const ProblemFacts& facts) {
  constexpr std::size_t most_variants = 8;  // each takes about 0.4 s
  std::vector<VariantPair> pairs;
  std::set<const Row*> variants;
  std::set<std::pair<const Row*, const Row*>> seen;
  const auto add = [&](const Row* slower, const Row* faster) {
    const std::size_t added = 2 - variants.count(slower) - variants.count(faster);
    if (variants.size() + added > most_variants || !seen.emplace(slower, faster).second) return;
    variants.insert({slower, faster});
    pairs.emplace_back(study.table.configuration(*slower), study.table.configuration(*faster));
  };
  if (facts.winner != nullptr)
    add(facts.baseline != nullptr ? facts.baseline : facts.winner, facts.winner);

  const auto add_rivals = [&](const Contest& contest) {
    for (const Contender& rival : contest.contenders) {
      if (rival.ratio > 1.02 && !rival.ties) add(rival.best, contest.contenders.front().best);
    }
  };
  // The first verdict is the one on shared memory, where there is one.
  for (const Verdict& verdict : facts.verdicts) {
    for (const Contest& contest : verdict.contests) {
      const bool is_first = &contest == verdict.contests.data();
      if (is_first || (&verdict == facts.verdicts.data() && !contest.within.empty()))
        add_rivals(contest);
    }
  }
  return pairs;
}

void sort_explanations(const Study& study, ProblemFacts& facts) {
  if (facts.explanations.empty()) return;
  const auto pairs = pairs_worth_explaining(study, facts);
  std::ranges::stable_sort(facts.explanations, {}, [&](const Explanation& explanation) {
    return std::ranges::find_if(
        pairs, [&](const auto& pair) { return compares(explanation, pair.first, pair.second); });
  });
}

}  // namespace varitune::report
