#include "tune/session/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "core/store/serialise.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

std::string status_counts(const ProblemResult& result) {
  std::array<std::size_t, status_names.size()> counts{};
  counts[0] = result.unlisted_trials;
  for (const TrialResult& trial : result.trials)
    ++counts[static_cast<std::size_t>(trial.outcome.status)];
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] > 0)
      parts.push_back(fmt::format("{} {}", format_count(counts[i]), status_names[i]));
  }
  return join(parts, ", ");
}

std::optional<double> speedup(const ProblemResult& result) {
  if (!result.best || !result.baseline) return std::nullopt;
  const double best_us = result.best->outcome.timing->time_us;
  return best_us > 0 ? std::optional(result.baseline->outcome.timing->time_us / best_us)
                     : std::nullopt;
}

std::string problem_text(const ProblemResult& result) {
  return result.problem.empty() ? "(the only one)" : result.problem.text(" ");
}

/// Two lines: the figures, and the winner beneath them.
std::string row(const ProblemResult& result, std::size_t width) {
  const std::string problem = fmt::format("  {:<{}}", problem_text(result), width);
  if (result.skipped) return fmt::format("{}  {:>9}\n", problem, "skipped");
  if (!result.best) {
    return fmt::format("{}  {:>9}  {:>8}  {}\n", problem,
                       result.interrupted ? "stopped" : "none ok", "", status_counts(result));
  }
  const std::optional<double> ratio = speedup(result);
  return fmt::format(
      "{}  {:>9}  {:>8}  {}\n    {}{}\n", problem,
      format_time(result.best->outcome.timing->time_us),
      ratio ? fmt::format("{:.{}f}×", *ratio,
                          *ratio < 10    ? 2
                          : *ratio < 100 ? 1
                                         : 0)
            : "-",
      status_counts(result),
      result.best->parameters.text(" ") + (result.blind.empty() ? "" : "  (blind check)"),
      result.ties.empty() ? ""
                          : fmt::format("  (ties with {})", plural(result.ties.size(), "other")));
}

std::string table(const Space& space, std::span<const ProblemResult> results) {
  const bool cpu = results.front().device == "host";
  std::size_t width = std::string_view("problem, winner").size();
  for (const ProblemResult& result : results) width = std::max(width, problem_text(result).size());

  std::string text = fmt::format("\n{} on {}{}\n", space.name, results.front().device,
                                 cpu ? " (CPU times: they say nothing of a GPU)" : "");
  text += fmt::format("  {:<{}}  {:>9}  {:>8}  trials\n", "problem, winner", width,
                      cpu ? "CPU time" : "time", "speed-up");
  Path stored;
  for (const ProblemResult& result : results) {
    text += row(result, width);
    for (const std::string& part : result.rewrites) text += fmt::format("      {}\n", part);
    for (const Rival& rival : result.best ? result.rivals : std::vector<Rival>{}) {
      text += fmt::format("    {}\n", printable(rival.against(*result.best->outcome.timing)));
    }
    if (result.rule) text += rule_text(*result.rule, "  ");
    if (result.best) stored = result.stored;
  }
  const auto is_unvalidated = [](auto& each) { return each.best && !each.best->outcome.validated; };
  if (std::ranges::any_of(results, is_unvalidated)) {
    text += "Unvalidated: the space has no reference, so a wrong variant may have won.\n";
  }
  return stored.empty() ? text : text + fmt::format("Stored in {}\n", stored.string());
}

Json json_of(const TrialResult& trial) {
  Json json{{"parameters", trial.parameters},
            {"status", nullptr},
            {"time_us", nullptr},
            {"message", ""},
            {"validated", false},
            {"resumed", trial.resumed}};
  json.update(Json(trial.outcome));
  json["message"] = printable(trial.outcome.message);
  return json;
}

Json json_of(const std::optional<TrialResult>& finalist) {
  if (!finalist) return nullptr;
  Json json = json_of(*finalist);
  json["method"] = finalist->outcome.timing->method();
  return json;
}

}  // namespace

std::string rule_text(const RuleSummary& rule, std::string_view indent) {
  return fmt::format(
      "{0}{1}: a rule with {2}, from {3} at {4}\n{0}  {5}\n", indent, printable(rule.range),
      plural(rule.variants.size(), "variant"), plural(rule.trials, "trial"),
      plural(rule.sizes, "size"),
      rule.expected_share
          ? fmt::format("On sizes that it was not fitted to, it reached {:.1f}% of the best speed",
                        100 * *rule.expected_share)
          : "That is too few to say what it loses");
}

void to_json(Json& json, const RuleSummary& rule) {
  json = {{"range", rule.range},
          {"variants", rule.variants},
          {"sizes", rule.sizes},
          {"trials", rule.trials},
          {"expected_share", rule.expected_share ? Json(*rule.expected_share) : Json()}};
}

std::string summary_text(const Space& space, const std::vector<ProblemResult>& results) {
  std::string text;
  for (auto first = results.begin(); first != results.end();) {
    const auto last = std::find_if(first, results.end(),
                                   [&](auto& result) { return result.device != first->device; });
    text += table(space, {first, last});
    first = last;
  }
  return text;
}

std::string usage_text(const std::vector<ProblemResult>& results) {
  const auto won = std::find_if(results.rbegin(), results.rend(),
                                [](auto& each) { return !each.usage.empty(); });
  if (won == results.rend()) return "";
  return fmt::format(
      "\nTo use the winner{}:\n{}",
      results.size() > 1 && !won->problem.empty() ? " for " + problem_text(*won) : "", won->usage);
}

std::string failures_text(const std::vector<ProblemResult>& results) {
  constexpr std::size_t most = 3;
  std::set<std::string_view> shown;
  std::string text;
  for (const ProblemResult& result : results) {
    if (result.best || result.interrupted) continue;
    for (const TrialResult& trial : result.trials) {
      if (shown.size() == most || !shown.insert(trial.outcome.message).second) continue;
      text += fmt::format("{} for {}:\n{}\n", to_string(trial.outcome.status),
                          trial.parameters.empty() ? "the baseline" : trial.parameters.text(" "),
                          trim(trial.outcome.message));
    }
  }
  return text;
}

// Written a trial at a time, one to a line, so that a long journal needs no second copy in memory.
void write_results(const Space& space, const std::vector<ProblemResult>& results,
                   const std::function<void(std::string_view)>& write) {
  write(fmt::format(R"({{"name": {}, "results": [)", dump(space.name)));
  for (const ProblemResult& result : results) {
    const std::optional<double> ratio = speedup(result);
    Json best = json_of(result.best);
    if (result.best) best["blind"] = result.blind;
    if (!result.rewrites.empty()) best["rewrites"] = result.rewrites;
    std::string head =
        dump({{"device", {{"name", result.device}, {"cpu", result.device == "host"}}},
              {"problem", result.problem},
              {"skipped", result.skipped.has_value()},
              {"skip_reason", result.skipped ? Json(*result.skipped) : Json()},
              {"interrupted", result.interrupted},
              {"best", best},
              {"baseline", json_of(result.baseline)},
              {"speedup", ratio ? Json(*ratio) : Json()},
              {"ties", result.ties},
              {"rivals", result.rivals},
              {"rule", result.rule ? Json(*result.rule) : Json()},
              {"space_size", result.space_size}});
    head.pop_back();
    write(fmt::format("{}\n{},\"trials\":[", &result == results.data() ? "" : ",", head));
    for (const TrialResult& trial : result.trials) {
      write(
          fmt::format("{}\n  {}", &trial == result.trials.data() ? "" : ",", dump(json_of(trial))));
    }
    write("\n]}");
  }
  write("]}\n");
}

}  // namespace varitune
