#include "core/store/needs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/support/checked_json.hpp"

namespace varitune {

bool may_need_alignment(const spec::Argument& argument) {
  const auto* buffer = argument.as<spec::Buffer>();
  if (buffer == nullptr || argument.symbol || buffer->role == Role::scratch) return false;
  const auto is_one = [](const Expression& extent) { return extent.text() == "1"; };
  return !std::ranges::all_of(buffer->shape, is_one);
}

std::vector<std::string> Needs::describe() const {
  std::vector<std::string> all;
  for (const Size& size : sizes) {
    if (size.least && size.least == size.most) {
      all.push_back(fmt::format("{} is {}", size.name, *size.least));
      continue;
    }
    if (size.multiple > 1) all.push_back(fmt::format("{} divides {}", size.multiple, size.name));
    if (size.least) all.push_back(fmt::format("{} is at least {}", size.name, *size.least));
    if (size.most) all.push_back(fmt::format("{} is at most {}", size.name, *size.most));
  }
  if (aligned) all.push_back(fmt::format("{}-byte pointers", wide_alignment));
  return all;
}

void to_json(Json& json, const Needs& needs) {
  json = Json::object();
  for (const Needs::Size& size : needs.sizes) {
    Json& entry = json["sizes"][size.name] = Json::object();
    if (size.multiple > 1) entry["multiple_of"] = size.multiple;
    if (size.least) entry["at_least"] = *size.least;
    if (size.most) entry["at_most"] = *size.most;
    if (size.checked_multiple != 1) entry["checked_at_multiples_of"] = size.checked_multiple;
  }
  if (needs.aligned) json["alignment"] = wide_alignment;
  if (!needs.scalars.empty()) json["scalars"] = needs.scalars;
  if (!needs.in_place.empty()) {
    for (const auto& [output, input] : needs.in_place)
      json["in_place"].push_back(Json::array({output, input}));
  }
}

void from_json(const Json& json, Needs& needs) {
  needs = {.probed = true, .aligned = checked_value(json, "alignment", 0) > 1};
  needs.scalars = json.value("scalars", Values());
  needs.in_place = json.value("in_place", needs.in_place);
  const Json sizes = json.value("sizes", Json::object());
  for (const auto& [name, entry] : sizes.items()) {
    Needs::Size size{
        .name = name,
        .multiple = checked_value(entry, "multiple_of", std::int64_t{1}),
        .checked_multiple = checked_value(entry, "checked_at_multiples_of", std::int64_t{1})};
    if (entry.contains("at_least")) size.least = checked_get<std::int64_t>(entry["at_least"]);
    if (entry.contains("at_most")) size.most = checked_get<std::int64_t>(entry["at_most"]);
    if (size.multiple < 1 || size.checked_multiple < 0) {
      throw InputError(fmt::format("a variant needs '{}' to be a multiple of less than 1", name));
    }
    needs.sizes.push_back(std::move(size));
  }
}

}  // namespace varitune
