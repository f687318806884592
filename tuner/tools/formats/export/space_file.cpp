// A space as a file in another folder.
#include "core/space/writer.hpp"
#include "tools/formats/export/export.hpp"

namespace varitune {
namespace {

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

}  // namespace

std::string space_file(const Space& space, const Path& folder) {
  Json document = *space.document;
  Mover(space.folder, folder).move(document);
  return space_text(document);
}

}  // namespace varitune
