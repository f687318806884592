#include "core/store/serialise.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/store/winners.hpp"
#include "core/support/checked_json.hpp"
#include "core/support/locations.hpp"

namespace varitune {

void to_json(Json& json, const Timing& timing) {
  json = Json::object();
  json["time_us"] = timing.time_us;
  if (timing.spread_us != 0) json["spread_us"] = timing.spread_us;
  if (timing.samples != 0) json["samples"] = timing.samples;
  if (timing.batch != 1) json["batch"] = timing.batch;
  if (timing.cold) json["cold"] = true;
  if (timing.sustained_s > 0) json["sustained_s"] = timing.sustained_s;
}

void from_json(const Json& json, Timing& timing) {
  timing = {json.at("time_us").get<double>(),  json.value("spread_us", 0.0),
            checked_value(json, "samples", 0), checked_value(json, "batch", 1),
            json.value("cold", false),         json.value("sustained_s", 0.0)};
}

void to_json(Json& json, const Resources& resources) {
  json = Json::object();
  if (resources.registers != 0) json["registers"] = resources.registers;
  if (resources.shared_bytes != 0) json["shared_bytes"] = resources.shared_bytes;
  if (resources.local_bytes != 0) json["local_bytes"] = resources.local_bytes;
  json["threads"] = resources.threads;  // always, as the sign that there are resources
  if (resources.occupancy != 0) json["occupancy"] = resources.occupancy;
}

void from_json(const Json& json, Resources& resources) {
  resources = {checked_value(json, "registers", 0),
               checked_value(json, "shared_bytes", std::uint64_t{0}),
               checked_value(json, "local_bytes", std::uint64_t{0}),
               checked_value(json, "threads", 0), json.value("occupancy", 0.0)};
}

void to_json(Json& json, const BlindSpot& spot) {
  json = {{"argument", spot.argument}, {"passes", spot.passes}};
}

void from_json(const Json& json, BlindSpot& spot) {
  spot = {json.at("argument").get<std::string>(), json.at("passes").get<std::string>()};
}

void to_json(Json& json, const Rival& rival) {
  json = {{"name", rival.name}};
  json.update(Json(rival.timing));
}

void from_json(const Json& json, Rival& rival) {
  rival = {json.at("name").get<std::string>(), json.get<Timing>()};
}

void to_json(Json& json, const Outcome& outcome) {
  json = Json::object();
  json["status"] = to_string(outcome.status);
  if (outcome.timing) json.update(Json(*outcome.timing));
  if (outcome.validated) json["validated"] = true;
  if (outcome.resources) json.update(Json(*outcome.resources));
  if (!outcome.message.empty()) json["message"] = outcome.message;
  if (outcome.retry) json["retry"] = true;
  if (!outcome.measurements.empty()) json["measurements"] = outcome.measurements;
}

void from_json(const Json& json, Outcome& outcome) {
  const auto name = json.at("status").get<std::string>();
  const auto status = parse_status(name);
  if (!status) throw InputError(fmt::format("'{}' is not a trial's status", name));
  outcome = {.status = *status,
             .message = json.value("message", ""),
             .validated = json.value("validated", false),
             .retry = json.value("retry", false),
             .measurements = json.value("measurements", Measurements{})};
  if (json.contains("time_us")) outcome.timing = json.get<Timing>();
  if (json.contains("threads")) outcome.resources = json.get<Resources>();
}

void to_json(Json& json, const Finalist& finalist) {
  json = Json::object();
  json["parameters"] = finalist.parameters;
  json.update(Json(finalist.timing));
  json.update(Json(finalist.resources));
  if (!finalist.measurements.empty()) json["measurements"] = finalist.measurements;
  if (finalist.needs.probed) json["needs"] = finalist.needs;
  if (!finalist.timed_at.empty()) json["timed_at"] = finalist.timed_at;
}

void from_json(const Json& json, Finalist& finalist) {
  finalist = {json.at("parameters").get<Values>(),
              json.get<Timing>(),
              json.get<Resources>(),
              json.value("measurements", Measurements{}),
              json.value("needs", Needs{}),
              json.value("timed_at", Problem{})};
}

Json parse_stored(std::string_view text) {
  // Copying and printing a document recurse, so a file of brackets could use up the stack.
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*part*/) {
    if (depth > 100) throw InputError("it is nested too deeply");
    return true;
  };
  return Json::parse(text.data(), text.data() + text.size(), limit_depth);
}

std::optional<Status> parse_status(std::string_view name) {
  const auto* found = std::find(status_names.begin(), status_names.end(), name);
  if (found == status_names.end()) return std::nullopt;
  return static_cast<Status>(found - status_names.begin());
}

double rounded(double number, int digits) {
  std::array<char, 32> text;
  const auto written = std::to_chars(text.data(), text.data() + text.size(), number,
                                     std::chars_format::scientific, digits - 1);
  std::from_chars(text.data(), written.ptr, number);
  return number;
}

Timing rounded(Timing timing) {
  timing.time_us = rounded(timing.time_us, 5);
  timing.spread_us = rounded(timing.spread_us, 3);
  return timing;
}

Resources rounded(Resources resources) {
  resources.occupancy = rounded(resources.occupancy, 4);
  return resources;
}

void refuse_newer(std::string_view place, std::uint64_t format, std::uint64_t known) {
  if (format <= known) return;
  throw InputError(fmt::format(
      "{}: format {} is newer than Varitune {} reads ({}), so the file is left as it is; "
      "upgrade Varitune or choose another cache folder",
      place, format, version(), known));
}

}  // namespace varitune
