// The numbers behind the charts.
#include <algorithm>
#include <cmath>

#include "tools/report/facts.hpp"

namespace varitune::report {
namespace {

/// A column's values in order; the best ones where there are too many to draw.
std::vector<Value> axis_values(const TrialTable& table, const Rows& rows, Index column) {
  constexpr std::size_t most = 16;
  std::vector<std::pair<const Row*, Value>> ranked;
  for (const auto& [value, members] : table.group(rows, column)) {
    ranked.emplace_back(best_of(members), value);
  }
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto& a, const auto& b) {
    return a.first != nullptr && (b.first == nullptr || is_better(*a.first, *b.first));
  });
  std::vector<Value> values(std::min(ranked.size(), most));
  for (std::size_t at = 0; at < values.size(); ++at) values[at] = ranked[at].second;
  std::sort(values.begin(), values.end());
  return values;
}

Values without(const Problem& problem, const std::string& name) {
  Values rest;
  for (const auto& [other, value] : problem) {
    if (other != name) rest.set(other, value);
  }
  return rest;
}

/// `members` differ in the value `over` alone, and are sorted by it.
Sweep make_sweep(const TrialTable& table, const std::string& over,
                 const std::vector<const ProblemFacts*>& members) {
  const std::vector<Index> columns = string_columns(table);
  Sweep sweep{over, without(members[0]->problem, over)};
  if (!columns.empty()) sweep.by = table.columns[columns[0]].name;
  std::map<Value, std::vector<Point>> series;
  for (const ProblemFacts* facts : members) {
    const double x = facts->problem.at(over).as_double();
    if (columns.empty()) {
      series["winner"].push_back({x, facts->winner->timing.time_us, facts->winner->retimed});
      continue;
    }
    for (const auto& [value, rows] : table.group(timed(facts->rows), columns[0])) {
      series[value].push_back({x, best_of(rows)->timing.time_us, best_of(rows)->retimed});
    }
  }
  for (auto& [value, points] : series) sweep.series.push_back({value.text(), std::move(points)});
  return sweep;
}

}  // namespace

HeatMap make_heat_map(const TrialTable& table, const Rows& rows, Index x, Index y) {
  // Long names fit beside the map better than above it.
  if (table.columns[x].values[0].is_string() &&
      (!table.columns[y].values[0].is_string() ||
       table.columns[x].values.size() > table.columns[y].values.size())) {
    std::swap(x, y);
  }
  HeatMap map{table.columns[x].name, table.columns[y].name, axis_values(table, rows, x),
              axis_values(table, rows, y)};
  map.cells.resize(map.x_values.size() * map.y_values.size());
  const auto position = [](const std::vector<Value>& values, const Value& value) -> std::size_t {
    return std::find(values.begin(), values.end(), value) - values.begin();
  };
  for (const auto& [y_value, line] : table.group(rows, y)) {
    const std::size_t down = position(map.y_values, y_value);
    for (const auto& [x_value, members] : table.group(line, x)) {
      const std::size_t across = position(map.x_values, x_value);
      if (down == map.y_values.size() || across == map.x_values.size()) continue;
      map.cells[down * map.x_values.size() + across] = {members.size(), best_of(members)};
    }
  }
  return map;
}

Histogram make_histogram(const Rows& rows) {
  constexpr std::size_t bins = 32;
  const Rows sample = timed(rows);
  if (sample.empty()) return {};
  const auto [least, most] = std::minmax_element(sample.begin(), sample.end(), [](auto a, auto b) {
    return a->timing.time_us < b->timing.time_us;
  });
  const double from = (*least)->timing.time_us, to = std::max((*most)->timing.time_us, from * 1.1);
  Histogram histogram{from, to, std::vector<std::size_t>(bins)};
  const double origin = std::log(from), width = std::log(to) - origin;
  for (const Row* row : sample) {
    const double place = width > 0 ? (std::log(row->timing.time_us) - origin) / width : 0;
    ++histogram.counts[std::min(static_cast<std::size_t>(place * bins), bins - 1)];
  }
  return histogram;
}

std::vector<Point> find_progress(const Rows& rows) {
  std::vector<Point> points;
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const double time_us = rows[at]->timing.time_us;
    if (rows[at]->ok() && time_us > 0 && (points.empty() || time_us < points.back().time_us)) {
      points.push_back({static_cast<double>(at + 1), time_us, rows[at]->retimed});
    }
  }
  return points;
}

std::vector<Sweep> find_sweeps(const Study& study) {
  // Times of different sources do not belong on one line.
  using Key = std::tuple<std::string, std::string, std::string>;
  std::map<Key, std::vector<const ProblemFacts*>> lines;
  for (const ProblemFacts& facts : study.problems) {
    for (const auto& [name, value] : facts.problem) {
      if (facts.winner == nullptr || value.is_string() || value.is_bool()) continue;
      lines[{name, without(facts.problem, name).key(), facts.fingerprint}].push_back(&facts);
    }
  }
  std::vector<Sweep> sweeps;
  for (auto& [key, members] : lines) {
    const std::string& over = std::get<0>(key);
    std::sort(members.begin(), members.end(),
              [&](auto a, auto b) { return a->problem.at(over) < b->problem.at(over); });
    if (members.size() > 1) sweeps.push_back(make_sweep(study.table, over, members));
  }
  return sweeps;
}

}  // namespace varitune::report
