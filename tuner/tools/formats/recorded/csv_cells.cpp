#include "tools/formats/recorded/csv_table.hpp"

#include <algorithm>

#include "core/support/text.hpp"
#include "tools/formats/recorded/rows.hpp"

namespace varitune::recorded {

std::optional<double> time_unit(std::string_view heading) {
  const std::string name = to_lower(heading);
  if (!name.starts_with("time") || name == "times") return std::nullopt;
  if (name == "time") return 1e3;
  std::string unit = name.substr(4);
  std::erase_if(unit, [](char c) {
    return std::string_view("_-/()[] \n").find(c) != std::string_view::npos;
  });
  return microseconds_in(unit);
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), to_lower(text)) != words.end();
}

bool is_blank(std::string_view cell) {
  return is_one_of(cell, {"", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null", "none", "inf"});
}

std::optional<Value> parse_number(std::string text, char decimal) {
  for (const std::string_view space : {" ", "'", "’", "\u00A0", "\u202F"}) {
    for (std::size_t at = 0; (at = text.find(space, at)) != std::string::npos;) {
      text.replace(at, space.size(), 1, decimal == '.' ? ',' : '.');
    }
  }
  if (text.starts_with("−")) text.replace(0, std::string_view("−").size(), "-");
  if (text.starts_with('+')) text.erase(0, 1);
  const std::size_t whole = std::min(text.find(decimal), text.size());
  const auto groups = split(std::string_view(text).substr(0, whole), decimal == '.' ? ',' : '.');
  std::string plain;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const std::string_view group = groups[i];
    const std::size_t digits = group.size() - (group.starts_with('-') ? 1 : 0);
    const bool fits = i > 0 ? group.size() == 3 : digits >= 1 && digits <= 3 && group[0] != '0';
    if (groups.size() > 1 && !fits) return std::nullopt;
    plain += group;
  }
  if (whole < text.size()) plain += '.' + text.substr(whole + 1);
  Value value = Value::parse(plain);
  return value.is_real() || value.is_integer() ? std::optional(std::move(value)) : std::nullopt;
}

}  // namespace varitune::recorded
