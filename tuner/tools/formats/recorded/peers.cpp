// The results of other tuners: T4, as Kernel Tuner and KTT write it, and Kernel Tuner's cache.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/support/text.hpp"
#include "tools/formats/recorded/recorded.hpp"

namespace varitune {
namespace {

// An ordered object finds its keys by linear search, and a cache has one for every configuration.
using Document = nlohmann::json;

constexpr std::size_t deepest = 64;

/// The text as JSON. Python's NaN and Infinity become null. A file that stops short is cut back to
/// its last whole result, and closed.
struct Mended {
  std::string text;
  bool unfinished = false;
};

std::size_t end_of_string(std::string_view text, std::size_t quote) {
  std::size_t at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

Mended mend(std::string_view text) {
  std::string out;
  std::string closers;
  std::size_t whole = 0;  // the size of `out` after the last whole result
  char results_closer = '}';
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("NaN") || rest.starts_with("Infinity") || rest.starts_with("-Infinity")) {
      out += "null";
      at = c == 'N' ? at + 3 : text.find('y', at) + 1;
      continue;
    }
    const std::size_t end = c == '"' ? end_of_string(text, at) : at + 1;
    out += text.substr(at, end - at);
    at = end;
    if (c == '{' || c == '[') closers += c == '{' ? '}' : ']';
    if (closers.size() > deepest) throw InputError("it is nested too deeply to be tuning results");
    const bool closes = (c == '}' || c == ']') && !closers.empty();
    if (closes) closers.pop_back();
    if (closers.size() == 2 && (closes || c == '{' || c == '[')) {
      std::tie(whole, results_closer) = std::pair(out.size(), closers.back());
    }
  }
  if (closers.empty() || whole == 0) return {std::move(out)};
  out.resize(whole);
  return {out + results_closer + '}', true};
}

Value to_value(const Document& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_unsigned()) return json.get<std::uint64_t>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  // Newer KTT writes every value as a string.
  return json.is_string() ? Value::parse(json.get<std::string>()) : Value(json.dump());
}

const Document& member(const Document& object, const std::string& key) {
  static const Document missing;
  const auto found = object.find(key);
  return found == object.end() ? missing : *found;
}

double time_in(const Document& number, double unit) {
  const double time = number.is_number() ? number.get<double>() * unit : 0;
  if (!(time > 0) || !std::isfinite(time)) throw InputError("it has no time above zero");
  return time;
}

double unit_named(const Document& name, double otherwise) {
  if (!name.is_string() || name.get<std::string>().empty()) return otherwise;
  if (const auto unit = recorded::microseconds_in(name.get<std::string>())) return *unit;
  throw InputError(fmt::format("{} is not a unit of time", name.dump()));
}

bool is_time(const Document& name) { return name == "time" || name == "TotalDuration"; }

std::optional<double> t4_time(const Document& result, double unit) {
  const Document& invalidity = member(result, "invalidity");
  if (!invalidity.is_string()) throw InputError("it has no 'invalidity'");
  if (invalidity != "correct" || member(result, "correctness") == 0) return std::nullopt;
  for (const Document& measurement : member(result, "measurements")) {
    const Document& name = member(measurement, "name");
    const Document& value = member(measurement, "value");
    if (name == "__error__") return std::nullopt;
    if (!is_time(name)) continue;
    if (!value.is_number()) return std::nullopt;
    return time_in(value, unit_named(member(measurement, "unit"), unit));
  }
  const Document& samples = member(member(result, "times"), "runtimes");
  double sum = 0;
  for (const Document& sample : samples) sum += time_in(sample, 1);
  return time_in(sum / static_cast<double>(samples.size()), unit);
}

std::optional<double> cached_time(const Document& entry) {
  for (const Document& field : entry) {
    if (field == "InvalidConfig" || field == "CompilationFailedConfig" ||
        field == "RuntimeFailedConfig" || field == "ErrorConfig") {
      return std::nullopt;
    }
  }
  const Document& time = member(entry, "time");
  if (entry.contains("__error__") || (entry.contains("time") && time.is_null()))
    return std::nullopt;
  return time_in(time, 1e3);
}

/// A result's value of the objective, and its time.
using Scorer = std::function<std::pair<Document, std::optional<double>>(const Document& result,
                                                                        const std::string& name)>;

/// Whether it is like GFLOP/s: its product with the time is constant, so both rank results alike.
bool is_rate(const std::string& name, const Document& results, const Scorer& score) try {
  std::optional<double> first;
  for (const Document& result : results) {
    const auto [value, time] = score(result, name);
    if (!value.is_number() || !time) continue;
    const double product = value.get<double>() * *time;
    if (!first) first = product;
    if (!(std::abs(product / *first - 1) < 0.01)) return false;
  }
  return first.has_value();
} catch (const InputError&) {
  return false;  // it has no times
}

/// Refuses results that were tuned for another thing than time. `named` is a name or a list.
void check_objective(const Document& named, const Document& results, const Scorer& score,
                     const Warn& warn) {
  if (named.empty() || std::any_of(named.begin(), named.end(), is_time)) return;
  if (!named.front().is_string()) throw InputError("its objective is not a name");
  const auto name = named.front().get<std::string>();
  if (!is_rate(name, results, score)) {
    throw InputError(fmt::format(
        "its objective is '{}', and only times can be replayed. To replay any times that it also "
        "has, change its objective to 'time'",
        name));
  }
  warn(fmt::format("its objective '{}' falls as its times rise, so the times are read", name));
}

/// Calls `read` with each item, and puts the item's place in front of any error.
void read_each(const Document& document, const char* key,
               const std::function<void(const Document&)>& read) {
  for (const auto& item : document.at(key).items()) {
    try {
      read(item.value());
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}[{}]: {}", key, item.key(), error.what()));
    }
  }
}

Recording read_t4(const Document& document, const Warn& warn) {
  const double unit = unit_named(member(member(document, "metadata"), "timeunit"), 1e3);
  const auto score = [&](const Document& result, const std::string& name) {
    Document value;
    for (const Document& measurement : member(result, "measurements")) {
      if (member(measurement, "name") == name) value = member(measurement, "value");
    }
    return std::pair(value, t4_time(result, unit));
  };
  for (const Document& result : document.at("results")) {
    if (member(result, "objectives").empty()) continue;
    check_objective(result.at("objectives"), document.at("results"), score, warn);
    break;
  }
  Recording recording;
  read_each(document, "results", [&](const Document& result) {
    const Document& values = member(result, "configuration");
    if (!values.is_object() || values.empty()) throw InputError("it has no 'configuration'");
    if (member(result, "invalidity") == "constraints") return;  // never part of the space
    Configuration configuration;
    for (const auto& item : values.items()) configuration.set(item.key(), to_value(item.value()));
    if (!recorded::add_row(recording, configuration, t4_time(result, unit))) {
      throw InputError(fmt::format("its parameters are not those of the first result: {}",
                                   join(recording.parameters, ", ")));
    }
  });
  return recording;
}

Recording read_cache(const Document& document, const Warn& warn) {
  const auto score = [](const Document& entry, const std::string& name) {
    return std::pair(member(entry, name), cached_time(entry));
  };
  check_objective(member(document, "objective"), document.at("cache"), score, warn);
  Recording recording;
  for (const Document& name : member(document, "tune_params_keys")) {
    if (!name.is_string()) throw InputError("'tune_params_keys' is not a list of names");
    recording.parameters.push_back(name.get<std::string>());
  }
  if (recording.parameters.empty()) throw InputError("'tune_params_keys' is missing or empty");
  read_each(document, "cache", [&](const Document& entry) {
    Recording::Row& row = recording.rows.emplace_back();
    for (const std::string& name : recording.parameters) {
      if (!entry.contains(name)) throw InputError(fmt::format("it has no value for '{}'", name));
      row.values.push_back(to_value(entry.at(name)));
    }
    row.time_us = cached_time(entry);
  });
  return recording;
}

Recording read_document(const Document& document, const Warn& warn) {
  if (member(document, "cache").is_object()) return read_cache(document, warn);
  if (member(document, "results").is_array()) return read_t4(document, warn);
  throw InputError(
      "this JSON has neither the 'results' of T4 nor the 'cache' of Kernel Tuner; Varitune's own "
      "results are in the .trials.jsonl file");
}

}  // namespace

Recording parse_peer_results(std::string_view text, const std::string& file, const Warn& warn) {
  try {
    const Mended mended = mend(text);
    Recording recording =
        read_document(Document::parse(mended.text),
                      [&](const std::string& message) { warn(file + ": " + message); });
    if (mended.unfinished) {
      warn(fmt::format("{}: this file is unfinished; read its {}", file,
                       plural(recording.rows.size(), "whole result")));
    }
    return recording;
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", file, error.what()));
  } catch (const Document::exception& error) {
    const std::string_view message = error.what();  // "[json.exception...] parse error at line..."
    throw InputError(fmt::format("{}: {}", file, message.substr(message.find(' ') + 1)));
  }
}

}  // namespace varitune
