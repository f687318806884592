#include <nlohmann/json.hpp>

#include "core/store/serialise.hpp"
#include "core/support/locations.hpp"
#include "tools/report/render.hpp"
#include "tools/report/wording.hpp"

namespace varitune::report {
namespace {

constexpr int report_format = 1;

template <typename Items, typename Convert>
Json each(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

/// Zero stands for unknown.
Json number_or_null(double number) { return number > 0 ? Json(rounded(number, 5)) : Json(); }

Json points(const std::vector<Point>& all) {
  return each(all, [](const Point& point) { return Json::array({point.x, point.time_us}); });
}

void add_trial(Json& json, const TrialTable& table, const Row& row) {
  json["parameters"] = table.configuration(row);
  json["status"] = to_string(row.status);
  if (row.ok()) {
    json["time_us"] = row.timing.time_us;
    json["spread_us"] = row.timing.spread_us;
    json["method"] = row.timing.method();
    json["retimed"] = row.retimed;
    json["validated"] = row.validated;
  }
  if (const auto& used = row.resources) {
    json["registers"] = used->registers;
    json["shared_bytes"] = used->shared_bytes;
    json["local_bytes"] = used->local_bytes;
    json["threads"] = used->threads;
    json["occupancy"] = used->occupancy;
  }
  if (row.measurements) json["measurements"] = *row.measurements;
  if (const std::string& text = table.messages[row.message]; !text.empty()) json["message"] = text;
}

Json trial(const TrialTable& table, const Row* row) {
  Json json;
  if (row != nullptr) add_trial(json, table, *row);
  return json;
}

Json verdict_json(const TrialTable& table, const Verdict& verdict) {
  const auto contender = [&](const Contender& one) -> Json {
    return {{"value", one.value},
            {"trials", one.trials},
            {"ratio", number_or_null(one.ratio)},
            {"ties", one.ties},
            {"best", trial(table, one.best)}};
  };
  const auto contest = [&](const Contest& one) -> Json {
    return {{"within", one.within},
            {"values", each(one.contenders, contender)},
            {"sentences", one.sentences}};
  };
  return {{"parameter", verdict.parameter},
          {"summary", verdict.summary},
          {"comparisons", each(verdict.contests, contest)}};
}

Json heat_map_json(const HeatMap& map) {
  const auto cell = [](const HeatMap::Cell& one) -> Json {
    return {{"trials", one.trials},
            {"time_us", number_or_null(one.best ? one.best->timing.time_us : 0)},
            {"retimed", one.best && one.best->retimed}};
  };
  return {{"x", map.x},
          {"y", map.y},
          {"x_values", map.x_values},
          {"y_values", map.y_values},
          {"cells", each(map.cells, cell)}};
}

Json roofline_json(const Roofline& roofline) {
  const auto mark = [](const Roofline::Mark& one) -> Json {
    return {{"name", one.name},
            {"per_byte", rounded(one.per_byte, 4)},
            {"giga_per_s", rounded(one.giga_per_s, 4)}};
  };
  return {{"unit", roofline.unit},
          {"gb_per_s", number_or_null(roofline.gb_per_s)},
          {"peak_giga_per_s", number_or_null(roofline.peak_giga_per_s)},
          {"marks", each(roofline.marks, mark)}};
}

void add_analysis(Json& json, const TrialTable& table, const ProblemFacts& facts) {
  if (!facts.rewrites.empty()) json["rewrites"] = facts.rewrites;
  json["verdicts"] = each(facts.verdicts, [&](auto& one) { return verdict_json(table, one); });
  json["explanations"] = facts.explanations;
  json["roofline"] = facts.roofline ? roofline_json(*facts.roofline) : Json();
  json["influences"] = each(facts.influences, [&](const Influence& one) -> Json {
    return {{"parameter", table.columns[one.column].name},
            {"share", rounded(one.share, 3)},
            {"best", one.best},
            {"worst", one.worst},
            {"worst_ratio", number_or_null(one.worst_ratio)}};
  });
  json["heat_map"] = facts.heat_map ? heat_map_json(*facts.heat_map) : Json();
  json["histogram"] = {{"from_us", facts.histogram.from_us},
                       {"to_us", facts.histogram.to_us},
                       {"counts", facts.histogram.counts}};
  json["progress"] = points(facts.progress);
  json["failures"] = each(facts.failures, [&](const Failure& one) -> Json {
    return {{"cause", one.cause},
            {"trials", one.trials},
            {"command", one.command},
            {"example", trial(table, one.example)}};
  });
}

Json blind_spot_json(const BlindSpot& spot) {
  Json json = spot;
  json["text"] = spot.describe();
  return json;
}

Json rivals_json(const ProblemFacts& facts) {
  if (!facts.result || !facts.winner) return Json::array();
  return each(facts.result->rivals, [&](const Rival& rival) -> Json {
    return {{"name", rival.name},
            {"time_us", rival.timing.time_us},
            {"spread_us", rival.timing.spread_us},
            {"method", rival.timing.method()},
            {"text", rival.against(facts.winner->timing)}};
  });
}

Json problem_json(const Study& study, const ProblemFacts& facts) {
  Json json = {{"problem", facts.problem},
               {"marks", marks(study, facts)},
               {"warnings", facts.result ? Json(facts.result->warnings) : Json::array()},
               {"blind", facts.result ? each(facts.result->blind, blind_spot_json) : Json::array()},
               {"winner", trial(study.table, facts.winner)},
               {"in_effect", facts.in_effect},
               {"ties", facts.ties},
               {"baseline", trial(study.table, facts.baseline)},
               {"needs", facts.result && !facts.result->ranking.empty()
                             ? Json(facts.result->ranking.front().needs.describe())
                             : Json::array()},
               {"rivals", rivals_json(facts)},
               {"speedup", number_or_null(facts.speedup)},
               {"gb_per_s", number_or_null(facts.gb_per_s)},
               {"bandwidth_share", number_or_null(facts.bandwidth_share)},
               {"gflop_per_s", number_or_null(facts.gflop_per_s)},
               {"trials", facts.trials},
               {"space_size", facts.space_size > 0 ? Json(facts.space_size) : Json()},
               {"searched", describe_search(facts)},
               {"command", facts.command}};
  add_analysis(json, study.table, facts);
  return json;
}

Json sweep_json(const Sweep& sweep) {
  const auto series = [](const Sweep::Series& one) -> Json {
    return {{"name", one.name},
            {"points", points(one.points)},
            {"retimed", each(one.points, [](const Point& point) { return point.retimed; })}};
  };
  return {{"over", sweep.over},
          {"fixed", sweep.fixed},
          {"by", sweep.by},
          {"series", each(sweep.series, series)}};
}

Json rule_json(const RuleMap& map) {
  const Rule& rule = *map.rule;
  Json variants = Json::array();
  for (std::size_t i = 0; i < map.served.size(); ++i) {
    const Finalist& variant = rule.result.ranking[i];
    variants.push_back({{"parameters", variant.parameters},
                        {"needs", variant.needs.describe()},
                        {"served", rounded(map.served[i], 3)}});
  }
  return {{"range", range_text(rule.result.problem, rule.extents)},
          {"expected_share", number_or_null(rule.expected_share)},
          {"validated", rule.result.validated},
          {"sizes", rule.sizes},
          {"trials", rule.result.trials},
          {"variants", variants},
          {"x", rule.extents[0].name},
          {"y", rule.extents.size() > 1 ? Json(rule.extents[1].name) : Json()},
          {"x_values", map.xs},
          {"y_values", map.ys},
          {"panels", each(map.panels, [](const RuleMap::Panel& one) -> Json {
             return {{"fixed", one.fixed}, {"cells", one.cells}};
           })}};
}

Json study_json(const std::unique_ptr<Study>& study) {
  return {{"name", study->name},
          {"description", study->stored ? study->stored->space.description : ""},
          {"notes", study->notes},
          {"problems", each(study->problems, [&](auto& one) { return problem_json(*study, one); })},
          {"rules", each(study->rules, rule_json)},
          {"sweeps", each(study->sweeps, sweep_json)}};
}

Json device_json(const DeviceFacts& device) {
  return {{"name", device.info.name},
          {"cpu", device.info.is_host()},
          {"summary", describe(device)},
          {"driver", device.info.driver},
          {"compilers", device.compilers},
          {"copy_gb_per_s", number_or_null(device.copy_gb_per_s)},
          {"spaces", each(device.studies, study_json)}};
}

Json side_json(const Crossing& crossing, const Crossing::Side& side) {
  const Row& winner = *side.facts->winner;
  Json others = Json::array();
  for (std::size_t at = 0; at < side.guests.size(); ++at) {
    if (&crossing.sides[at] == &side) continue;
    const Row* guest = side.guests[at];
    const double time_us = guest != nullptr && guest->ok() ? guest->timing.time_us : 0;
    others.push_back({{"winner_of", crossing.sides[at].study->device.name},
                      {"status", guest != nullptr ? Json(to_string(guest->status)) : Json()},
                      {"time_us", number_or_null(time_us)},
                      {"retimed", guest != nullptr && guest->retimed},
                      {"ratio", number_or_null(time_us / winner.timing.time_us)}});
  }
  return {{"device", side.study->device.name},
          {"marks", marks(*side.study, *side.facts)},
          {"winner", trial(side.study->table, &winner)},
          {"in_effect", side.facts->in_effect},
          {"others", others}};
}

Json crossing_json(const Crossing& crossing) {
  return {{"space", crossing.sides[0].study->name},
          {"problem", crossing.sides[0].facts->problem},
          {"devices", each(crossing.sides, [&](auto& side) { return side_json(crossing, side); })}};
}

Json change_json(const Change& change) {
  return {{"device", change.device},
          {"space", change.space},
          {"problem", change.problem},
          {"before", change.before},
          {"after", change.after ? Json(*change.after) : Json()},
          {"provisional", change.provisional},
          {"change", to_string(change.kind)},
          {"regression", change.is_regression()}};
}

/// One trial at a time: a document of them all would take several times the memory of its text.
void append_trials(const Study& study, std::string& text) {
  for (const Row& row : study.table.rows) {
    Json json = Json::object();
    json.get_ref<Json::object_t&>().reserve(17);
    json["device"] = study.device.name;
    json["space"] = study.name;
    json["problem"] = study.table.problems[row.problem];
    add_trial(json, study.table, row);
    json["stale"] = row.stale;
    text.append(text.back() == '[' ? "\n    " : ",\n    ").append(dump(json));
  }
}

}  // namespace

Json summary_json(const Facts& facts) {
  Json json = {{"format", report_format},
               {"varitune", version()},
               {"devices", each(facts.devices, device_json)},
               {"across_devices", each(facts.crossings, crossing_json)}};
  if (!facts.changes.empty()) {
    json["against"] = {{"threshold", facts.threshold},
                       {"changes", each(facts.changes, change_json)}};
  }
  return json;
}

std::string render_json(const Facts& facts) {
  std::string text = dump(summary_json(facts), 2);
  text.replace(text.rfind('\n'), std::string::npos, ",\n  \"trials\": [");
  for (const DeviceFacts& device : facts.devices) {
    for (const auto& study : device.studies) append_trials(*study, text);
  }
  text += "\n  ]\n}\n";
  return text;
}

}  // namespace varitune::report
