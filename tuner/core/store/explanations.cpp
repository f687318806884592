#include "core/store/explanations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>
#include "core/store/journal_file.hpp"
#include "core/store/serialise.hpp"
#include "core/support/checked_json.hpp"
#include "core/support/text.hpp"

namespace varitune {

// Every field under its own name. One that is missing or null keeps its default.
#define VARITUNE_PUT(field) json[#field] = value.field;
#define VARITUNE_GET(field)                                \
  if (json.contains(#field) && !json.at(#field).is_null()) \
    value.field = checked_get<decltype(value.field)>(json.at(#field));
// NOLINTBEGIN(bugprone-macro-parentheses)
#define VARITUNE_KEYS(Type, ...)                                         \
  void to_json(Json& json, const Type& value) {                          \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(VARITUNE_PUT, __VA_ARGS__)) \
  }                                                                      \
  void from_json(const Json& json, Type& value) {                        \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(VARITUNE_GET, __VA_ARGS__)) \
  }
// NOLINTEND(bugprone-macro-parentheses)

VARITUNE_KEYS(SourcePlace, file, line)
VARITUNE_KEYS(Profile::Line, file, line, measurements, callers)
VARITUNE_KEYS(Profile::Launch, entry, measurements, lines)

void to_json(Json& json, const Profile& value) {
  VARITUNE_PUT(parameters)
  json.update(Json(value.timing));
  VARITUNE_PUT(validated)
  if (!value.measurements.empty()) VARITUNE_PUT(measurements)
  if (!value.launches.empty()) VARITUNE_PUT(launches)
}

void from_json(const Json& json, Profile& value) {
  value = {json.at("parameters").get<Configuration>(), json.get<Timing>()};
  VARITUNE_GET(validated)
  VARITUNE_GET(measurements)
  VARITUNE_GET(launches)
}

VARITUNE_KEYS(Explanation::Evidence, name, slower, faster, unit)
VARITUNE_KEYS(Explanation::Line, file, line, share, text, before, after, chain)
VARITUNE_KEYS(Explanation::Experiment, change, time_us, share, text)
VARITUNE_KEYS(Explanation::Cause, cause, text, advice, step, time_us, evidence, lines, tried)
VARITUNE_KEYS(Explanation::Step, entry, slower_us, faster_us)

#define VARITUNE_EXPLANATION_KEYS(each)                                                            \
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(each, device, problem, slower, faster, ratio, counters, \
                                           causes, experiments, steps, limit, floor_us))

void to_json(Json& json, const Explanation& value) {
  VARITUNE_EXPLANATION_KEYS(VARITUNE_PUT)
  if (!value.alone) return;
  json["faster"] = nullptr;
  for (Json& step : json["steps"]) step["faster_us"] = nullptr;
  for (Json& cause : json["causes"]) {
    for (Json& row : cause["evidence"]) row["faster"] = nullptr;
  }
}

void from_json(const Json& json, Explanation& value) {
  VARITUNE_EXPLANATION_KEYS(VARITUNE_GET)
  value.alone = json.contains("faster") && json.at("faster").is_null();
}

#undef VARITUNE_EXPLANATION_KEYS
#undef VARITUNE_KEYS
#undef VARITUNE_GET
#undef VARITUNE_PUT

namespace {

constexpr std::uint64_t explanations_format = 2;

const Configuration& other_variant(const Explanation& explanation) {
  return (explanation.alone ? explanation.slower : explanation.faster).parameters;
}

struct ExplanationLine {
  std::string text;  // as it is in the file, so that the keys of later releases survive
  std::optional<StoredExplanation> stored;  // nothing where it is damaged
};

std::optional<StoredExplanation> parse_explanation(std::string_view text, std::string_view place) {
  std::uint64_t format = 0;
  try {
    const Json json = parse_stored(text);
    format = checked_get<std::uint64_t>(json.at("format"));
    if (format >= 1 && format <= explanations_format) {
      StoredExplanation stored{json.at("context"), checked_get<std::int64_t>(json.at("finished")),
                               json.get<Explanation>()};
      if (!stored.explanation.causes.empty()) return stored;
    }
  } catch (const Json::exception&) {  // NOLINT(bugprone-empty-catch): it is damaged, or newer
  } catch (const InputError&) {       // NOLINT(bugprone-empty-catch)
  }
  refuse_newer(place, format, explanations_format);
  return std::nullopt;
}

std::vector<ExplanationLine> read_explanation_lines(const Path& path, const Warn& warn) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) return {};
  const std::string text = read_file(path);
  std::vector<ExplanationLine> lines;
  std::size_t number = 0;
  bool warned = false;
  for (const std::string_view line : split(text, '\n')) {
    const std::string place = fmt::format("{}:{}", path.string(), ++number);
    if (trim(line).empty()) continue;
    lines.push_back({std::string(trim(line)), parse_explanation(line, place)});
    if (lines.back().stored || !warn || std::exchange(warned, true)) continue;
    warn(place + ": passed over a damaged explanation");
  }
  return lines;
}

/// Sorted by pair, so that neither the order of writing nor a repeat changes the file.
void add_lines(const CacheEntry& entry, std::vector<ExplanationLine> added) {
  if (added.empty()) return;
  const JournalLock lock(entry.journal);
  std::ranges::move(read_explanation_lines(entry.explanations, {}), std::back_inserter(added));
  std::map<std::string, const ExplanationLine*> latest;
  for (const ExplanationLine& line : added) {
    if (!line.stored) {
      latest[line.text] = &line;
      continue;
    }
    const Explanation& about = line.stored->explanation;
    const std::string a = about.slower.parameters.key(), b = other_variant(about).key();
    const ExplanationLine*& kept = latest[line.stored->context + std::min(a, b) + std::max(a, b)];
    // One with counters is not given up for one without.
    const auto standing = [](const ExplanationLine& each) {
      return std::tie(each.stored->explanation.counters, each.stored->finished, each.text);
    };
    if (kept == nullptr || standing(*kept) < standing(line)) kept = &line;
  }
  std::string text;
  for (const auto& [key, line] : latest) text += line->text + '\n';
  write_file(entry.explanations, text, Durability::on_disk);
}

}  // namespace

std::vector<StoredExplanation> read_explanations(const CacheEntry& entry, const Warn& warn) {
  std::vector<StoredExplanation> all;
  for (ExplanationLine& line : read_explanation_lines(entry.explanations, warn)) {
    if (line.stored) all.push_back(std::move(*line.stored));
  }
  return all;
}

void store_explanations(const CacheEntry& entry, std::span<const StoredExplanation> added) {
  std::vector<ExplanationLine> lines;
  for (StoredExplanation stored : added) {
    for (Profile* side : {&stored.explanation.slower, &stored.explanation.faster}) {
      side->launches.clear();
      side->measurements.clear();  // the journal has them
    }
    Json json{{"format", explanations_format},
              {"context", stored.context},
              {"finished", stored.finished}};
    json.update(Json(stored.explanation));
    lines.push_back({dump(json), std::move(stored)});
  }
  add_lines(entry, std::move(lines));
}

void merge_explanations(const CacheEntry& source, const CacheEntry& target, const Warn& warn) {
  std::vector<ExplanationLine> lines = read_explanation_lines(source.explanations, warn);
  std::erase_if(lines, [](const ExplanationLine& line) { return !line.stored; });
  add_lines(target, std::move(lines));
}

bool compares(const Explanation& explanation, const Configuration& a, const Configuration& b) {
  const Configuration &slower = explanation.slower.parameters, &faster = other_variant(explanation);
  return (slower == a && faster == b) || (slower == b && faster == a);
}

}  // namespace varitune
