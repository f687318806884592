#include "core/store/needs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/support/checked_json.hpp"

namespace varitune {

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
  for (const auto& [name, value] : scalars) {
    // An argument often has the name of the size that it passes.
    const std::string need = name + " is " + value.text();
    if (std::ranges::count(all, need) == 0) all.push_back(need);
  }
  return all;
}

std::vector<std::string> Needs::describe_checked(const Problem& tuned) const {
  std::vector<std::string> all;
  double product = 1;
  for (const Size& size : sizes) {
    const Value* own = tuned.find(size.name);
    if (size.checked_multiple == 0 && own) all.push_back(size.name + '=' + own->text());
    if (!size.checked_between) continue;
    const auto [least, most] = *size.checked_between;
    product *= static_cast<double>(std::max<std::int64_t>(most, 1));
    if (size.checked_multiple == 0) continue;
    all.push_back(fmt::format("{} from {} to {}", size.name, least, most));
    if (size.checked_multiple > 1)
      all.back() += fmt::format(" in steps of {}", size.checked_multiple);
  }
  if (checked_product > 0 && checked_product < product)
    all.push_back(fmt::format("their product at most {:.0f}", checked_product));
  return all;
}

bool Needs::allows_scalars(const Values& given) const {
  return std::ranges::all_of(scalars, [&](const Values::Entry& need) {
    const Value* value = given.find(need.first);
    return value == nullptr || *value == need.second;
  });
}

bool Needs::allows_in_place(const std::vector<InPlace>& given) const {
  return std::ranges::all_of(
      given, [&](const InPlace& pair) { return std::ranges::count(in_place, pair) > 0; });
}

void LaunchFacts::note_overlap(const Span& written, const Span& other) {
  if (!written.is_written || written.bytes == 0 || other.bytes == 0 ||
      written.address >= other.address + other.bytes ||
      other.address >= written.address + written.bytes)
    return;
  if (!other.is_written && written.address == other.address && written.bytes == other.bytes) {
    in_place.emplace_back(written.name, other.name);
  } else {
    overlaps_otherwise = true;
  }
}

void to_json(Json& json, const Needs& needs) {
  json = Json::object();
  for (const Needs::Size& size : needs.sizes) {
    Json& entry = json["sizes"][size.name] = Json::object();
    if (size.multiple > 1) entry["multiple_of"] = size.multiple;
    if (size.least) entry["at_least"] = *size.least;
    if (size.most) entry["at_most"] = *size.most;
    if (size.checked_multiple != 1) entry["checked_at_multiples_of"] = size.checked_multiple;
    if (size.checked_between) entry["checked_between"] = *size.checked_between;
  }
  if (needs.checked_product > 0) json["checked_product"] = needs.checked_product;
  if (needs.aligned) json["alignment"] = wide_alignment;
  if (!needs.scalars.empty()) json["scalars"] = needs.scalars;
  if (!needs.in_place.empty()) {
    for (const auto& [output, input] : needs.in_place)
      json["in_place"].push_back(Json::array({output, input}));
  }
}

void from_json(const Json& json, Needs& needs) {
  needs = {.probed = true, .aligned = checked_value(json, "alignment", 0) > 1};
  needs.checked_product = json.value("checked_product", 0.0);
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
    if (entry.contains("checked_between")) {
      const auto [least, most] = checked_get<std::array<std::int64_t, 2>>(entry["checked_between"]);
      size.checked_between = {least, most};
    }
    if (size.multiple < 1 || size.checked_multiple < 0) {
      throw InputError(fmt::format("a variant needs '{}' to be a multiple of less than 1", name));
    }
    needs.sizes.push_back(std::move(size));
  }
}

}  // namespace varitune
