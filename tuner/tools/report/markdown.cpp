// GitHub's Markdown: the winners in view, and each problem's details folded away.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/support/text.hpp"
#include "tools/report/render.hpp"
#include "tools/report/wording.hpp"

namespace varitune::report {
namespace {

using Cells = std::vector<std::string>;

/// Text that stays text, on one line.
std::string escaped(std::string_view text) {
  const auto is_word = [&](std::size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  std::string out;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool is_markup = std::string_view("\\`*[]|~$#").find(c) != std::string_view::npos ||
                           (c == '_' && !(is_word(at - 1) && is_word(at + 1))) ||
                           (at == 0 && (c == '-' || c == '+' || c == '='));
    if (c == '<')
      out += "&lt;";
    else if (c == '>')
      out += "&gt;";
    else if (c == '&')
      out += "&amp;";
    else if (c == '\n' || c == '\r')
      out += ' ';
    else
      out.append(is_markup ? "\\" : "").push_back(c);
  }
  return out;
}

class Document {
 public:
  void heading(int level, std::string_view text) {
    markup(std::string(level, '#') + ' ' + escaped(text));
  }
  void paragraph(std::string_view text) {
    if (!text.empty()) markup(escaped(text));
  }
  void list(const Cells& items) {
    for (const std::string& item : items) text_ += "- " + escaped(item) + '\n';
    if (!items.empty()) text_ += '\n';
  }
  /// The first row is the header.
  void table(const std::vector<Cells>& rows) {
    for (const Cells& row : rows) {
      for (const std::string& cell : row) text_ += "| " + escaped(cell) + ' ';
      text_ += "|\n";
      if (&row == rows.data()) text_ += "| " + join(Cells(row.size(), "---"), " | ") + " |\n";
    }
    text_ += '\n';
  }
  void code(std::string_view text) {
    std::string fence = "```";
    while (text.find(fence) != std::string_view::npos) fence += fence;
    if (!text.empty()) markup(fmt::format("{0}\n{1}\n{0}", fence, text));
  }
  void markup(std::string_view block) { text_.append(block).append("\n\n"); }
  std::string finish() const { return text_.substr(0, text_.size() - 1); }

 private:
  std::string text_;
};

std::string or_dash(bool known, std::string text) { return known ? std::move(text) : "–"; }

std::string marked(std::string time, bool retimed) { return time.append(screening_mark(retimed)); }

std::string time_of(const Row& row) { return marked(format_timing(row.timing), row.retimed); }

std::string describe_winner(const Study& study, const ProblemFacts& facts) {
  const Cells all = marks(study, facts);
  return (facts.winner ? facts.in_effect.text(" ") : "no variant worked") +
         (all.empty() ? "" : " (" + join(all, ", ") + ')');
}

void write_winners(const DeviceFacts& device, Document& out) {
  std::vector<Cells> rows{
      {"Workload", "Problem", "Winner", "Time", "Speed-up", "Bandwidth", "Searched"}};
  for (const auto& study : device.studies) {
    for (const ProblemFacts& facts : study->problems) {
      std::string bandwidth = format_count(std::llround(facts.gb_per_s)) + " GB/s";
      if (facts.bandwidth_share > 0) bandwidth += " (" + format_share(facts.bandwidth_share) + ')';
      rows.push_back({study->name, describe(facts.problem), describe_winner(*study, facts),
                      facts.winner ? time_of(*facts.winner) : "–",
                      or_dash(facts.speedup > 0, format_ratio(facts.speedup)),
                      or_dash(facts.gb_per_s > 0, bandwidth), describe_search(facts)});
    }
  }
  out.table(rows);
}

Cells contender_row(const std::string& within, const Contender& one) {
  const Resources used = one.best ? one.best->resources.value_or(Resources{}) : Resources{};
  const bool on_gpu = used.registers > 0;
  return {within,
          one.value.text(),
          one.best ? time_of(*one.best) : "failed",
          or_dash(one.best != nullptr, format_ratio(one.ratio)),
          or_dash(on_gpu, std::to_string(used.registers)),
          or_dash(used.threads > 0, format_count(used.shared_bytes)),
          or_dash(on_gpu, format_count(used.local_bytes)),
          or_dash(on_gpu, format_share(used.occupancy)),
          format_count(one.trials)};
}

void write_verdict(const Verdict& verdict, Document& out) {
  out.heading(4, verdict.parameter);
  std::vector<Cells> rows{{"Within", verdict.parameter, "Best time", "Ratio", "Registers",
                           "Shared bytes", "Local bytes", "Occupancy", "Trials"}};
  Cells sentences;
  for (const Contest& contest : verdict.contests) {
    const std::string within = contest.within.empty() ? "Overall" : contest.within.text(", ");
    for (const Contender& one : contest.contenders) {
      rows.push_back(contender_row(&one == contest.contenders.data() ? within : "", one));
    }
    sentences.push_back(within + ": " + join(contest.sentences, " "));
  }
  out.table(rows);
  out.list(sentences);
}

void write_influences(const TrialTable& table, const ProblemFacts& facts, Document& out) {
  if (facts.influences.empty()) return;
  out.heading(4, "Which parameters matter");
  std::vector<Cells> rows{{"Parameter", "Variation explained", "Best value", "Worst value"}};
  for (const Influence& one : facts.influences) {
    rows.push_back({table.columns[one.column].name, format_share(one.share), one.best.text(),
                    fmt::format("{} ({})", one.worst.text(), format_ratio(one.worst_ratio))});
  }
  out.table(rows);
  if (!facts.heat_map) return;
  const HeatMap& map = *facts.heat_map;
  rows = {{fmt::format("{} ↓ {} →", map.y, map.x)}};
  for (const Value& x : map.x_values) rows[0].push_back(x.text());
  auto cell = map.cells.begin();
  for (const Value& y : map.y_values) {
    Cells& row = rows.emplace_back(1, y.text());
    for (; row.size() <= map.x_values.size(); ++cell) {
      row.push_back(cell->best
                        ? marked(format_time(cell->best->timing.time_us), cell->best->retimed)
                        : or_dash(cell->trials > 0, "failed"));
    }
  }
  out.table(rows);
}

void write_failures(const TrialTable& table, const ProblemFacts& facts, Document& out) {
  if (!facts.failures.empty()) out.heading(4, "Failures");
  for (const Failure& failure : facts.failures) {
    out.paragraph(fmt::format("{} in {}:", to_string(failure.example->status),
                              plural(failure.trials, "trial")));
    out.code(trim(table.messages[failure.example->message]));
    out.code(failure.command);
  }
}

void write_problem(const Study& study, const ProblemFacts& facts, Document& out) {
  out.heading(3, study.name + ": " + describe(facts.problem));
  if (facts.result) {
    Cells cautions = facts.result->warnings;
    for (const BlindSpot& spot : facts.result->blind) cautions.push_back(spot.describe());
    for (const Rival& rival : facts.result->rivals) {
      if (facts.winner) cautions.push_back(rival.against(facts.winner->timing) + '.');
    }
    out.list(cautions);
  }
  out.list(facts.rewrites);
  if (!facts.verdicts.empty()) {
    out.paragraph(facts.verdicts[0].parameter + ": " + facts.verdicts[0].summary);
  }
  out.markup("<details><summary>Details</summary>");
  if (facts.winner) {
    const std::string ties =
        facts.ties > 0 ? fmt::format(" It ties with {}.", plural(facts.ties, "other variant")) : "";
    out.paragraph(fmt::format("The winner's time: {}.{}", facts.winner->timing.method(), ties));
  }
  out.list(study.notes);
  if (!facts.explanations.empty()) out.code(trim(facts.explanations.front().text()));
  // Only the first in full, to stay within what a comment on a pull request may hold.
  for (const Verdict& verdict : facts.verdicts) {
    if (&verdict == facts.verdicts.data())
      write_verdict(verdict, out);
    else
      out.paragraph(verdict.parameter + ": " + verdict.summary);
  }
  write_influences(study.table, facts, out);
  write_failures(study.table, facts, out);
  out.markup("</details>");
}

void write_rule(const Study& study, const RuleMap& map, Document& out) {
  const Rule& rule = *map.rule;
  out.heading(3, study.name + ": " + range_text(rule.result.problem, rule.extents));
  if (rule.expected_share > 0) {
    out.paragraph(fmt::format(
        "On sizes that it was not fitted to, the rule reached {:.1f}% of the best speed.",
        100 * rule.expected_share));
  }
  std::vector<Cells> rows{{"Variant", "Serves", "Needs"}};
  for (std::size_t i = 0; i < map.served.size(); ++i) {
    const Cells needs = rule.result.ranking[i].needs.describe();
    rows.push_back({rule.result.ranking[i].parameters.text(" "), format_share(map.served[i]),
                    or_dash(!needs.empty(), join(needs, ", "))});
  }
  out.table(rows);
}

void write_sweep(const Study& study, const Sweep& sweep, Document& out) {
  out.heading(3, fmt::format("{}: time against {}{}{}", study.name, sweep.over,
                             sweep.fixed.empty() ? "" : " at ", sweep.fixed.text(", ")));
  std::vector<Cells> rows{{sweep.over}};
  std::map<double, Cells> by_x;
  for (const Sweep::Series& series : sweep.series) {
    for (const Point& point : series.points) {
      Cells& row = by_x.try_emplace(point.x, sweep.series.size() + 1, "–").first->second;
      row[0] = fmt::format("{}", point.x);
      row[rows[0].size()] = marked(format_time(point.time_us), point.retimed);
    }
    rows[0].push_back(series.name);
  }
  for (const auto& [x, row] : by_x) rows.push_back(row);
  out.table(rows);
}

std::string describe_guests(const Crossing& crossing, const Crossing::Side& side) {
  Cells parts;
  for (std::size_t at = 0; at < side.guests.size(); ++at) {
    if (&crossing.sides[at] == &side) continue;
    const Row* guest = side.guests[at];
    std::string outcome(guest ? to_string(guest->status) : "not measured");
    if (guest && guest->ok()) {
      outcome = marked(format_change(guest->timing.time_us / side.facts->winner->timing.time_us),
                       guest->retimed);
    }
    parts.push_back(crossing.sides[at].study->device.name + ": " + outcome);
  }
  return join(parts, "; ");
}

void write_crossings(const std::vector<Crossing>& crossings, Document& out) {
  out.heading(2, "Across devices");
  std::vector<Cells> rows{
      {"Workload", "Problem", "Device", "Winner", "Time", "With the winner of"}};
  for (const Crossing& crossing : crossings) {
    for (const Crossing::Side& side : crossing.sides) {
      rows.push_back({side.study->name, describe(side.facts->problem), side.study->device.name,
                      describe_winner(*side.study, *side.facts), time_of(*side.facts->winner),
                      describe_guests(crossing, side)});
    }
  }
  out.table(rows);
}

void write_changes(const Facts& facts, Document& out) {
  out.heading(2, "Against the older cache");
  out.paragraph(
      fmt::format("A change counts beyond both {} and the noise.", format_share(facts.threshold)));
  std::vector<Cells> rows{{"Device", "Workload", "Problem", "Before", "Now", "Change", "Verdict"}};
  for (const Change& change : facts.changes) {
    const Timing after = change.after.value_or(Timing{});
    rows.push_back(
        {change.device, change.space, describe(change.problem), format_timing(change.before),
         or_dash(change.after.has_value(), marked(format_timing(after), !change.provisional)),
         or_dash(change.after.has_value(), format_change(after.time_us / change.before.time_us)),
         std::string(to_string(change.kind))});
  }
  out.table(rows);
}

}  // namespace

std::string render_markdown(const Facts& facts) {
  Document out;
  out.heading(1, "Varitune report");
  if (!facts.changes.empty()) write_changes(facts, out);
  for (const DeviceFacts& device : facts.devices) {
    out.heading(2, device.info.name);
    out.paragraph(join(describe(device), " · "));
    if (device.info.is_host()) out.paragraph("These are CPU times, which say nothing of a GPU.");
    write_winners(device, out);
    for (const auto& study : device.studies) {
      for (const RuleMap& map : study->rules) write_rule(*study, map, out);
      for (const ProblemFacts& problem : study->problems) write_problem(*study, problem, out);
      for (const Sweep& sweep : study->sweeps) write_sweep(*study, sweep, out);
    }
  }
  if (!facts.crossings.empty()) write_crossings(facts.crossings, out);
  out.paragraph(
      fmt::format("{} marks a screening time. It comes from a few samples, and is less exact than "
                  "the final round's.",
                  screening_mark(false)));
  return out.finish();
}

}  // namespace varitune::report
