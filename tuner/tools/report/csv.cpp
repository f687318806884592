// One row for each trial, as RFC 4180 has it.
#include <fmt/format.h>

#include <algorithm>

#include "core/support/text.hpp"
#include "tools/report/render.hpp"

namespace varitune::report {
namespace {

using Cells = std::vector<std::string>;

/// A spreadsheet runs a cell that starts like a formula, even a quoted one, unless it is led by '.
std::string text_cell(std::string text) {
  const std::string_view start = trim(text).substr(0, 1);
  if (start.find_first_of("=+-@") == 0 || text.find_first_of("\t\r") == 0) text.insert(0, "'");
  if (text.find_first_of(",;\t\"\r\n") == std::string::npos) return text;
  return double_quoted(text);
}

std::string value_cell(const Value* value) {
  if (value == nullptr) return "";
  return value->is_string() ? text_cell(value->text()) : value->text();
}

std::string known(double number) { return number > 0 ? fmt::format("{:.5g}", number) : ""; }
std::string flag(bool on) { return on ? "true" : "false"; }

/// The names of problem values, parameters and measurements in all the studies, each once.
struct Names {
  Cells problem, parameters, measurements;

  void add(const TrialTable& table) {
    const auto note = [](Cells& names, const std::string& name) {
      if (std::find(names.begin(), names.end(), name) == names.end()) names.push_back(name);
    };
    for (const Problem& one : table.problems.items()) {
      for (const auto& [name, value] : one) note(problem, name);
    }
    for (const Column& column : table.columns) note(parameters, column.name);
    for (const Row& row : table.rows) {
      if (!row.measurements) continue;
      for (const auto& [name, value] : *row.measurements) note(measurements, name);
    }
  }
};

Cells header(const Names& names) {
  Cells cells{"device", "space"};
  for (const std::string& name : names.problem) cells.push_back(text_cell("problem." + name));
  for (const std::string& name : names.parameters) cells.push_back(text_cell("parameters." + name));
  cells.insert(cells.end(),
               {"status", "winner", "baseline", "stale", "validated", "retimed", "time_us",
                "spread_us", "method", "speedup", "gb_per_s", "bandwidth_share", "registers",
                "shared_bytes", "local_bytes", "threads", "occupancy", "space_size", "message"});
  for (const std::string& name : names.measurements)
    cells.push_back(text_cell("measurements." + name));
  return cells;
}

void add_figures(const Row& row, const ProblemFacts& facts, Cells& cells) {
  const bool wins = &row == facts.winner;
  const bool has_baseline = row.ok() && facts.baseline && facts.baseline->context == row.context;
  cells.insert(cells.end(),
               {std::string(to_string(row.status)), flag(wins), flag(&row == facts.baseline),
                flag(row.stale), flag(row.validated), flag(row.retimed),
                row.ok() ? known(row.timing.time_us) : "",
                row.ok() ? fmt::format("{}", row.timing.spread_us) : "",
                row.ok() ? text_cell(row.timing.method()) : "",
                known(has_baseline ? facts.baseline->timing.time_us / row.timing.time_us : 0),
                known(wins ? facts.gb_per_s : 0), known(wins ? facts.bandwidth_share : 0)});
  if (const auto& used = row.resources) {
    cells.insert(cells.end(), {std::to_string(used->registers), std::to_string(used->shared_bytes),
                               std::to_string(used->local_bytes), std::to_string(used->threads),
                               known(used->occupancy)});
  } else {
    cells.resize(cells.size() + 5);
  }
  cells.push_back(facts.space_size > 0 ? fmt::format("{:.0f}", facts.space_size) : "");
}

void append_study(const Study& study, const Names& names, std::string& text) {
  const TrialTable& table = study.table;
  std::vector<const ProblemFacts*> facts_of;
  for (const Problem& problem : table.problems.items()) facts_of.push_back(study.find(problem));
  Cells cells;
  for (const Row& row : table.rows) {
    const ProblemFacts& facts = *facts_of[row.problem];
    const Configuration parameters = table.configuration(row);
    cells = {text_cell(study.device.name), text_cell(study.name)};
    for (const auto& name : names.problem) cells.push_back(value_cell(facts.problem.find(name)));
    for (const auto& name : names.parameters) cells.push_back(value_cell(parameters.find(name)));
    add_figures(row, facts, cells);
    cells.push_back(text_cell(table.messages[row.message]));
    for (const auto& name : names.measurements) {
      const bool taken = row.measurements && row.measurements->contains(name);
      cells.push_back(taken ? fmt::format("{}", row.measurements->at(name)) : "");
    }
    text.append(join(cells, ",")).append("\r\n");
  }
}

}  // namespace

std::string render_csv(const Facts& facts) {
  Names names;
  for (const DeviceFacts& device : facts.devices) {
    for (const auto& study : device.studies) names.add(study->table);
  }
  std::string text = join(header(names), ",") + "\r\n";
  for (const DeviceFacts& device : facts.devices) {
    for (const auto& study : device.studies) append_study(*study, names, text);
  }
  return text;
}

}  // namespace varitune::report
