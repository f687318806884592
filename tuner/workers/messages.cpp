#include "workers/messages.hpp"

#include <nlohmann/json.hpp>

#include "store/serialise.hpp"

namespace varitune {

std::string encode(const Json& message) {
  std::string bytes;
  Json::to_cbor(message, bytes);
  return bytes;
}

Json decode(std::string_view bytes) { return Json::from_cbor(bytes); }

void to_json(Json& json, const FinalRound& round) {
  json = {{"outcomes", round.outcomes},
          {"copy_gb_per_s", round.copy_gb_per_s},
          {"warnings", round.warnings},
          {"sanitizer", round.sanitizer}};
}

void from_json(const Json& json, FinalRound& round) {
  json.at("outcomes").get_to(round.outcomes);
  json.at("copy_gb_per_s").get_to(round.copy_gb_per_s);
  json.at("warnings").get_to(round.warnings);
  json.at("sanitizer").get_to(round.sanitizer);
}

void to_json(Json& json, const Capability& capability) {
  json = {{"device", capability.device},
          {"compiler", capability.compiler},
          {"width", capability.width}};
}

void from_json(const Json& json, Capability& capability) {
  json.at("device").get_to(capability.device);
  json.at("compiler").get_to(capability.compiler);
  json.at("width").get_to(capability.width);
}

Json pack(const Order& order) {
  if (const auto* task = std::get_if<Task>(&order)) {
    return {{"problem", task->problem}, {"optional", task->optional}};
  }
  if (const auto* final = std::get_if<Final>(&order)) {
    return {{"finalists", final->finalists}, {"sanitize", final->sanitize}};
  }
  const auto& screening = std::get<Screening>(order);
  Json json{{"id", screening.id}, {"configuration", screening.configuration}};
  if (screening.best_us) json["best_us"] = *screening.best_us;
  return json;
}

Order unpack_order(const Json& json) {
  if (json.contains("problem")) return Task{json["problem"].get<Problem>(), json.at("optional")};
  if (json.contains("finalists")) {
    return Final{json["finalists"].get<std::vector<Configuration>>(), json.at("sanitize")};
  }
  Screening screening{json.at("id"), json.at("configuration").get<Configuration>()};
  if (json.contains("best_us")) screening.best_us = json["best_us"].get<double>();
  return screening;
}

Json pack(const Event& event) {
  if (const auto* screened = std::get_if<Screened>(&event)) {
    return {{"id", screened->id}, {"outcome", screened->outcome}, {"code", screened->code}};
  }
  return std::get<FinalRound>(event);
}

Event unpack_event(const Json& json) {
  if (!json.contains("id")) return json.get<FinalRound>();
  return Screened{json["id"], json.at("outcome").get<Outcome>(), json.at("code")};
}

Json pack_current_error() {
  const auto packed = [](const char* kind, const std::exception& error) {
    return Json{{"error", kind}, {"message", error.what()}};
  };
  try {
    throw;
  } catch (const InputError& error) {
    return packed("input", error);
  } catch (const NoDeviceError& error) {
    return packed("no_device", error);
  } catch (const DeviceFault& error) {
    return packed("fault", error);
  } catch (const TooSlowForHost& error) {
    return packed("too_slow", error);
  } catch (const std::exception& error) {
    return packed("other", error);
  }
}

void throw_if_error(const Json& message) {
  if (!message.contains("error")) return;
  const Json& kind = message["error"];
  const auto text = message.at("message").get<std::string>();
  if (kind == "input") throw InputError(text);
  if (kind == "no_device") throw NoDeviceError(text);
  if (kind == "fault") throw DeviceFault(text);
  if (kind == "too_slow") throw TooSlowForHost(text);
  throw Error(text);
}

}  // namespace varitune
