// A space as a file in another folder.
#include <nlohmann/json.hpp>

#include "tools/formats/export/export.hpp"

namespace varitune {
namespace {

constexpr std::size_t line_width = 100;

class Mover {
 public:
  /// Links are resolved first, since `..` after one does not lead back.
  Mover(const Path& from, const Path& to)
      : way_back_(weakly_canonical(absolute(from / "."))
                      .lexically_relative(weakly_canonical(absolute(to / ".")))) {}

  void move(Json& space) const {
    if (way_back_ == ".") return;
    for (auto& [key, value] : space.get_ref<Json::object_t&>()) {
      // In these the keys are the user's own names, which may well be `source` or `file`.
      const bool has_paths = key != "parameters" && key != "problems" && key != "defines";
      visit(key, value, has_paths);
    }
  }

 private:
  void visit(std::string_view key, Json& value, bool has_paths) const {
    if (value.is_string()) {
      const bool is_path = has_paths && (key == "source" || key == "file" || key == "files" ||
                                         key == "include_dirs" || key == "$schema");
      value = is_path ? moved(value.get<std::string>()) : in_expression(value.get<std::string>());
    } else if (value.is_array() || key == "files") {
      for (Json& item : value) visit(key, item, has_paths);
    } else if (value.is_object()) {
      for (auto& [name, member] : value.get_ref<Json::object_t&>()) {
        visit(name, member, has_paths && name != "parameters");
      }
    }
  }

  std::string moved(const std::string& path) const {
    if (path.find("://") != std::string::npos) return path;
    return (way_back_ / path).lexically_normal().string();
  }

  /// Moves what each `file_shape` names: a literal, or a value that the problem gives.
  std::string in_expression(std::string text) const {
    constexpr std::string_view call = "file_shape(";
    for (std::size_t at = 0; (at = text.find(call, at)) != std::string::npos;) {
      at = text.find_first_not_of(' ', at + call.size());
      if (at == std::string::npos) break;
      const bool is_literal = text[at] == '\'' || text[at] == '"';
      if (is_literal && text[at + 1] == '/') continue;
      const std::string folder = dump((way_back_ / "").string());
      text.insert(at, folder + " + ");
      at += folder.size();
    }
    return text;
  }

  Path way_back_;
};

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

/// As people lay a space out: on one line whatever fits on one after `taken` columns.
std::string laid_out(const Json& value, const std::string& indent, std::size_t taken) {
  std::string text = one_line(value);
  if (!value.is_structured() || taken + text.size() < line_width) return text;
  text.clear();
  const std::string inner = indent + "  ";
  for (const auto& item : value.items()) {
    const std::string start = inner + (value.is_object() ? dump(item.key()) + ": " : "");
    text += (text.empty() ? "\n" : ",\n") + start + laid_out(item.value(), inner, start.size());
  }
  text += "\n" + indent;
  return value.is_object() ? "{" + text + "}" : "[" + text + "]";
}

}  // namespace

std::string space_file(const Space& space, const Path& folder) {
  Json document;
  // These come first, in the order in which one reads a space; `update` adds any others.
  for (const char* key : {"$schema", "name", "description", "kernel", "problems", "parameters",
                          "defines", "constraints", "arguments", "launch"}) {
    if (space.document->contains(key)) document[key] = nullptr;
  }
  document.update(*space.document);
  Mover(space.folder, folder).move(document);
  return laid_out(document, "", line_width) + "\n";
}

}  // namespace varitune
