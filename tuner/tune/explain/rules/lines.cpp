// Which lines to name for a cause.
//
// Most work sits in inlined helpers, and the innermost line, such as `return *address;`, is seldom
// one to change. So the blame moves out to the call wherever the helper has just that line, or is
// harmless when it is called from elsewhere.

#include <algorithm>
#include <functional>

#include "tune/explain/rules/causes.hpp"

namespace varitune::explaining {
namespace {

using Weigh = std::function<double(const Measurements&)>;

/// A variant's lines as a tree of calls.
class CallTree {
 public:
  CallTree(const Work& work, const Weigh& weigh, const char* size) {
    for (const auto& [chain, counts] : work.chains) {
      for (auto last = chain.begin(); last != chain.end(); ++last) {
        const Work::Chain callers(chain.begin(), last);
        const auto [node, is_new] = nodes_[*last].try_emplace(callers);
        node->second.cost += weigh(counts);
        node->second.size += value_of(counts, size);
        if (is_new) ++line_counts_[callers];
      }
    }
  }

  /// How many lines with code the function has that these calls lead to.
  int lines_under(const Work::Chain& callers) const { return line_counts_.at(callers); }

  /// The cost for each instruction of a line, with all that it calls.
  double rate(const Work::Chain& callers, const Work::Place& line) const {
    const Node& node = nodes_.at(line).at(callers);
    return share_of(node.cost, node.size);
  }

  /// Whether other calls than these lead to the line at a far lower rate.
  bool is_cheap_elsewhere(const Work::Chain& callers, const Work::Place& line, double rate) const {
    const auto uses = nodes_.find(line);
    return uses != nodes_.end() && std::ranges::any_of(uses->second, [&](const auto& use) {
             return use.first != callers && use.second.cost < 0.25 * rate * use.second.size;
           });
  }

 private:
  struct Node {
    double cost = 0, size = 0;
  };

  std::map<Work::Place, std::map<Work::Chain, Node>> nodes_;  // by line, then by its callers
  std::map<Work::Chain, int> line_counts_;
};

Work::Place line_to_change(Work::Chain chain, const CallTree& slow, const CallTree& fast) {
  for (;;) {
    Work::Place line = std::move(chain.back());
    chain.pop_back();
    if (chain.empty()) return line;
    const double rate = slow.rate(chain, line);
    if (slow.lines_under(chain) > 1 && !slow.is_cheap_elsewhere(chain, line, rate) &&
        !fast.is_cheap_elsewhere(chain, line, rate))
      return line;
  }
}

/// Each chain's weight, less `others` times that of the faster variant. The faster one may reach a
/// line through other calls, so the excess is found for each line and then shared among its chains.
std::map<Work::Chain, double> find_excess(const Comparison& step, const Weigh& weigh,
                                          double others) {
  const auto beyond = [&](const auto& key, const Measurements& counts, const auto& faster) {
    const auto same = faster.find(key);
    return weigh(counts) - (same == faster.end() ? 0 : others * weigh(same->second));
  };
  std::map<Work::Chain, double> excess;
  std::map<Work::Place, double> sums;
  for (const auto& [chain, counts] : step.slower.chains) {
    const double weight = beyond(chain, counts, step.faster.chains);
    if (weight > 0) sums[chain.back()] += excess[chain] = weight;
  }
  for (auto& [chain, weight] : excess) {
    const Work::Place& line = chain.back();
    weight *= beyond(line, step.slower.lines.at(line), step.faster.lines) / sums[line];
  }
  std::erase_if(excess, [](const auto& each) { return each.second <= 0; });
  return excess;
}

}  // namespace

std::vector<Explanation::Line> find_lines(const Comparison& step, const LineWeights& counts,
                                          const char* code) {
  const bool is_counted = step.slower.in_lines("instructions") > 0;
  if (!is_counted && code == nullptr) return {};
  const LineWeights weights = is_counted ? counts : LineWeights{{code, 1}};
  const Weigh weigh = [&](const Measurements& line) {
    double sum = 0;
    for (const auto& [name, factor] : weights) sum += factor * value_of(line, name);
    return sum;
  };
  std::map<Work::Chain, double> excess = find_excess(step, weigh, 1);
  if (excess.empty()) excess = find_excess(step, weigh, 0);

  const char* size = is_counted ? "instructions" : "code";
  const CallTree slow(step.slower, weigh, size), fast(step.faster, weigh, size);
  std::map<Work::Place, std::pair<Explanation::Line, double>> blamed;  // with its heaviest chain
  double total = 0;
  for (const auto& [chain, weight] : excess) {
    const Work::Place place = line_to_change(chain, slow, fast);
    auto& [line, heaviest] = blamed[place];
    std::tie(line.file, line.line) = place;
    line.share += weight;
    total += weight;
    if (weight <= heaviest) continue;
    heaviest = weight;
    line.chain.clear();
    for (const auto& [file, number] : chain) line.chain.push_back({file, number});
    if (chain.size() == 1) line.chain.clear();
  }

  std::vector<Explanation::Line> lines;
  lines.reserve(blamed.size());
  for (auto& [place, each] : blamed) lines.push_back(std::move(each.first));
  std::ranges::stable_sort(lines, std::greater(), &Explanation::Line::share);
  constexpr std::size_t most = 4;
  while (lines.size() > most || (lines.size() > 1 && lines.back().share < 0.05 * total))
    lines.pop_back();
  for (Explanation::Line& line : lines) line.share = is_counted ? line.share / total : 0;
  return lines;
}

}  // namespace varitune::explaining
