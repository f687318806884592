#include "core/store/winners_text.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/space/limits.hpp"
#include "core/space/reader.hpp"
#include "core/space/reading/keys.hpp"
#include "core/store/serialise.hpp"
#include "core/support/checked_json.hpp"

namespace varitune {
namespace {

constexpr std::uint64_t winners_format = 1;

Json stored(const Finalist& finalist) {
  return Finalist{finalist.parameters,   rounded(finalist.timing), rounded(finalist.resources),
                  finalist.measurements, finalist.needs,           finalist.timed_at};
}

Json stored(const Result& result) {
  Json json = Json::object();
  json["problem"] = result.problem;
  json["ranking"] = Json::array();
  for (const Finalist& finalist : result.ranking) json["ranking"].push_back(stored(finalist));
  if (result.baseline) json["baseline"] = stored(*result.baseline);
  if (!result.rivals.empty()) json["rivals"] = result.rivals;
  if (!result.failed.empty()) json["failed"] = result.failed;
  if (!result.incorrect.empty()) json["incorrect"] = result.incorrect;
  json["validated"] = result.validated;
  if (!result.check.empty() || !result.blind.empty()) json["blind"] = result.blind;
  if (result.check_level != CheckLevel::own_problem) json["check_level"] = result.check_level;
  if (result.trusted) json["trusted"] = true;
  if (result.sanitized) json["sanitized"] = true;
  json["trials"] = result.trials;
  json["space_size"] = result.space_size;
  if (result.copy_gb_per_s > 0) json["copy_gb_per_s"] = rounded(result.copy_gb_per_s, 5);
  if (!result.warnings.empty()) json["warnings"] = result.warnings;
  json["compiler"] = result.compiler;
  json["context"] = result.context;
  json["fingerprint"] = result.fingerprint;
  if (!result.check.empty()) json["check"] = result.check;
  if (!result.origin.empty()) json["origin"] = result.origin;
  json["finished"] = result.finished;
  return json;
}

Result read_result(const Json& json) {
  Result result{.problem = json.at("problem").get<Problem>(),
                .context = json.value("context", ""),
                .fingerprint = json.at("fingerprint").get<std::string>(),
                .compiler = json.value("compiler", ""),
                .validated = json.value("validated", false),
                .ranking = json.at("ranking").get<std::vector<Finalist>>(),
                .failed = json.value("failed", std::vector<Configuration>{}),
                .incorrect = json.value("incorrect", std::vector<Configuration>{}),
                .trials = checked_value(json, "trials", std::uint64_t{0}),
                .space_size = json.value("space_size", 0.0),
                .copy_gb_per_s = json.value("copy_gb_per_s", 0.0),
                .warnings = json.value("warnings", std::vector<std::string>{}),
                .finished = checked_value(json, "finished", std::int64_t{0}),
                .check = json.value("check", ""),
                .blind = json.value("blind", std::vector<BlindSpot>{}),
                .sanitized = json.value("sanitized", false),
                .rivals = json.value("rivals", std::vector<Rival>{}),
                .origin = json.value("origin", ""),
                .check_level = static_cast<CheckLevel>(checked_value(json, "check_level", 0)),
                .trusted = json.value("trusted", false)};
  if (json.contains("baseline")) result.baseline = json.at("baseline").get<Finalist>();
  return result;
}

Json stored(const Rule& rule) {
  Json json = stored(rule.result);
  for (const auto& [name, low, high, step] : rule.extents) json["range"][name] = {low, high, step};
  if (!rule.computed.empty()) json["computed"] = rule.computed;
  json["expected_share"] = rounded(rule.expected_share, 4);
  json["sizes"] = rule.sizes;
  json["request"] = rule.request;
  if (!rule.choices.empty()) json["choices"] = rule.choices;
  json["tree"] = rule.tree;
  return json;
}

Rule read_rule(const Json& json) {
  Rule rule{.result = read_result(json),
            .computed = json.value("computed", std::vector<std::string>{}),
            .tree = json.at("tree").get<SizeTree>(),
            .expected_share = json.value("expected_share", 0.0),
            .sizes = checked_value(json, "sizes", std::uint64_t{0}),
            .request = json.value("request", ""),
            .choices = json.value("choices", "")};
  for (const auto& [name, bounds] : json.at("range").items()) {
    const auto [low, high, step] = checked_get<std::array<std::int64_t, 3>>(bounds);
    if (low < 0 || high < low || step < 1 || !rule.result.problem.at(name).is_integer()) {
      throw InputError("a rule's range of '" + name + "' is none of whole numbers");
    }
    rule.extents.push_back({name, low, high, step});
  }
  if (rule.extents.empty() || rule.extents.size() > limits::ranged_values) {
    throw InputError("a rule has no range, or too many");
  }
  rule.tree.check(rule.extents.size(), rule.result.ranking.size());
  return rule;
}

bool is_flat(const Json& json) {
  return !json.is_structured() || std::none_of(json.begin(), json.end(), [](const Json& part) {
    return part.is_structured();
  });
}

/// One fact a line, so that a diff shows what changed: below the top two levels, only lists of
/// objects and what holds them are broken up. `indent` is negative within a line.
void lay_out(const Json& json, int indent, std::string& text) {
  if (!json.is_structured() || json.empty()) {
    text += dump(json);
    return;
  }
  const bool one_line = indent < 0;
  text += json.is_array() ? '[' : '{';
  for (auto item = json.begin(); item != json.end(); ++item) {
    if (item != json.begin()) text += one_line ? ", " : ",";
    if (!one_line) text.append("\n").append(indent + 2, ' ');
    if (json.is_object()) text += dump(Json(item.key())) + ": ";
    const bool is_result = item->is_object() && item->contains("ranking") && !is_flat(*item);
    const bool is_table = item->is_array() && !item->empty() && item->front().is_object();
    const bool is_section = indent == 0 || (indent == 2 && item->is_object() && !is_flat(*item));
    lay_out(*item, !one_line && (is_result || is_table || is_section) ? indent + 2 : -1, text);
  }
  if (!one_line) text.append("\n").append(indent, ' ');
  text += json.is_array() ? ']' : '}';
}

/// A space in a whole file that does not read is from a later release, and no damage.
struct UnreadableSpace : InputError {
  using InputError::InputError;
};

Space read_stored_space(const Json& stored, const Path& path) {
  Json known = Json::object();
  for (const auto& [key, value] : stored.get_ref<const Json::object_t&>()) {
    if (std::ranges::count(reading::known_keys().at("space"), key) > 0) known[key] = value;
  }
  try {
    return parse_space(dump(known), path.string(), path.parent_path());
  } catch (const InputError& error) {
    throw UnreadableSpace(std::string(error.what()) +
                          "; a later release may have written this file, so it is left as it is");
  }
}

Winners read_document(const Json& json, const Path& path) {
  Winners winners{.device = json.at("device").get<DeviceInfo>(),
                  .space = read_stored_space(json.at("space"), path),
                  .fingerprint = json.at("fingerprint").get<std::string>(),
                  .space_file = json.value("space_file", ""),
                  .tuned = checked_value(json, "tuned", std::int64_t{0}),
                  .space_folder = json.value("space_folder", "")};
  for (const Json& result : json.at("results").get_ref<const Json::array_t&>()) {
    winners.results.push_back(read_result(result));
  }
  for (const Json& rule : json.value("rules", Json::array()))
    winners.rules.push_back(read_rule(rule));
  return winners;
}

}  // namespace

std::string format_result(const Result& result) { return dump(stored(result)); }

std::string format_winners(const Winners& winners) {
  std::vector<Result> results = winners.results;
  std::sort(results.begin(), results.end(),
            [](const Result& a, const Result& b) { return sorts_before(a.problem, b.problem); });
  Json json = Json::object();
  json["format"] = winners_format;
  json["fingerprint"] = winners.fingerprint;
  json["tuned"] = winners.tuned;
  json["results"] = Json::array();
  for (const Result& result : results) json["results"].push_back(stored(result));
  for (const Rule& rule : winners.rules) json["rules"].push_back(stored(rule));
  json["device"] = winners.device;
  json["space_file"] = winners.space_file;
  if (!winners.space_folder.empty()) json["space_folder"] = winners.space_folder;
  json["space"] = stored_space(winners.space);
  std::string text;
  lay_out(json, 0, text);
  return text + '\n';
}

std::variant<Winners, Damage> parse_winners(std::string_view text, const Path& path) {
  if (text.starts_with("<<<<<<<") || text.find("\n<<<<<<<") != text.npos) {
    throw InputError(
        path.string() +
        ": it has git's conflict markers; `tune merge CACHE --cache-dir CACHE` keeps both sides");
  }
  std::uint64_t format = 0;
  Damage damage{"it does not give its format"};
  try {
    const Json json = parse_stored(text);
    if (json.contains("format") && json["format"].is_number_unsigned()) format = json["format"];
    if (format == winners_format) return read_document(json, path);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    damage.cause = cause.substr(cause.find(' ') + 1);  // without "[json.exception...]"
  } catch (const UnreadableSpace&) {
    throw;
  } catch (const InputError& error) {
    damage.cause = error.what();
  }
  refuse_newer(path.string(), format, winners_format);
  return damage;
}

}  // namespace varitune
