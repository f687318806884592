#include "core/space/writer.hpp"

#include <fmt/format.h>

#include <cmath>

#include "core/support/text.hpp"

namespace varitune {
namespace {

/// `value` on one line, with a space after each comma and colon.
std::string one_line(const Json& value) {
  if (!value.is_structured()) return dump(value);
  std::string text;
  for (const auto& item : value.items()) {
    if (!text.empty()) text += ", ";
    text += (value.is_object() ? dump(item.key()) + ": " : "") + one_line(item.value());
  }
  return value.is_object() ? "{" + text + "}" : "[" + text + "]";
}

/// The value of a top-level key, with a line for each of its members.
std::string many_lines(const std::string& key, const Json& value, const SideNotes& notes) {
  std::string text = value.is_object() ? "{\n" : "[\n";
  std::size_t left = value.size();
  for (const auto& item : value.items()) {
    const auto note = notes.find(fmt::format("{}[{}]", key, item.key()));
    text += fmt::format("    {}{}{}{}\n", value.is_object() ? dump(item.key()) + ": " : "",
                        one_line(item.value()), --left > 0 ? "," : "",
                        note == notes.end() ? "" : "  // " + note->second);
  }
  return text + (value.is_object() ? "  }" : "  ]");
}

}  // namespace

std::string space_text(const Json& document, const SideNotes& notes) {
  constexpr std::size_t line_width = 100;
  Json ordered = Json::object();
  for (const char* key : {"$schema", "name", "description", "kernel", "problems", "parameters",
                          "automatic", "defines", "constraints", "arguments", "launch"}) {
    if (document.contains(key)) ordered[key] = nullptr;
  }
  ordered.update(document);
  std::string text = "{\n";
  std::size_t left = ordered.size();
  for (const auto& [key, value] : ordered.items()) {
    if (notes.contains(key)) {
      for (const std::string_view line : split(notes.at(key), '\n'))
        text += fmt::format("  // {}\n", line);
    }
    const std::string start = fmt::format("  {}: ", dump(key)), line = one_line(value);
    const bool is_table =
        is_among(key, "parameters defines arguments") || (key == "launch" && value.is_array());
    const bool breaks = value.is_structured() && !value.empty() &&
                        (is_table || start.size() + line.size() >= line_width);
    text += start + (breaks ? many_lines(key, value, notes) : line) + (--left > 0 ? ",\n" : "\n");
  }
  return text + "}\n";
}

Json expression_json(const std::string& expression) {
  const Value value = Value::parse(expression);
  return value.is_string() ? Json(expression) : number_json(value);
}

Json expression_json(const std::vector<std::string>& expressions) {
  Json list = Json::array();
  for (const std::string& each : expressions) list.push_back(expression_json(each));
  return list;
}

Json number_json(const Value& number) {
  if (!number.is_real() || std::isfinite(number.as_double())) return number;
  return fmt::format("float('{}')", std::isnan(number.as_double()) ? NAN : number.as_double());
}

Json scalar_json(ElementType type, const std::byte* bytes) {
  Json lanes = Json::array();
  for (std::size_t lane = 0; lane < type.lanes; ++lane)
    lanes.push_back(number_json(type.decode(bytes + lane * type.scalar_bytes)));
  return type.lanes == 1 ? lanes[0] : lanes;
}

}  // namespace varitune
