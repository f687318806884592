#include "core/support/json.hpp"

#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

namespace varitune {

void to_json(Json& json, const Value& value) {
  std::visit([&](const auto& held) { json = held; }, value.storage());
}

void to_json(Json& json, const Values& values) {
  json = Json::object();
  for (const auto& [name, value] : values) json[name] = value;
}

void from_json(const Json& json, Value& value) {
  switch (json.type()) {
    case Json::value_t::boolean: value = json.get<bool>(); break;
    case Json::value_t::number_integer: value = json.get<std::int64_t>(); break;
    case Json::value_t::number_unsigned: value = json.get<std::uint64_t>(); break;
    case Json::value_t::number_float: value = json.get<double>(); break;
    case Json::value_t::string: value = json.get<std::string>(); break;
    default: throw InputError(dump(json) + " is not a number, a string or a boolean");
  }
}

void from_json(const Json& json, Values& values) {
  if (!json.is_object()) throw InputError(dump(json) + " is not an object of named values");
  values = {};
  values.reserve(json.size());
  for (auto item = json.begin(); item != json.end(); ++item) {
    values.set(item.key(), item->get<Value>());
  }
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace varitune
