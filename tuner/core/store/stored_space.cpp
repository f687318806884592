#include "core/store/winners_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "core/space/file_shapes.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

/// "/usr/include", "-I/usr/include" or "--include-path=/usr/include".
bool holds_absolute_path(const Json& item) {
  if (!item.is_string()) return false;
  const auto& text = item.get_ref<const std::string&>();
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) return false;
  return slash == 0 || (slash == 2 && text[0] == '-') ||
         std::string_view("= \"'").find(text[slash - 1]) != std::string_view::npos;
}

void drop_absolute_paths(Json& kernel, const char* key) {
  const auto list = kernel.find(key);
  if (list == kernel.end()) return;
  if (list->is_array()) std::erase_if(list->get_ref<Json::array_t&>(), holds_absolute_path);
  if (list->empty() || holds_absolute_path(*list)) kernel.erase(key);
}

/// Turns file_shape('/data/scan.npy') into file_shape('scan.npy').
void shorten_data_paths(std::string& text) {
  constexpr std::string_view call = "file_shape";
  for (std::size_t at = 0; (at = text.find(call, at)) != std::string::npos;) {
    at = text.find_first_not_of("( ", at + call.size());
    if (at == std::string::npos || text[at + 1] != '/') continue;
    const std::size_t close = text.find(text[at], at + 1);
    if (close != std::string::npos) text.erase(at + 1, text.rfind('/', close) - at);
  }
}

/// Turns file_shape('scan.npy') into [480, 640], where that file has been read.
void spell_out_shapes(Json& json, const Path& folder, const FileShapes& shapes) {
  if (json.is_structured()) {
    for (Json& part : json) spell_out_shapes(part, folder, shapes);
  }
  if (!json.is_string()) return;
  auto& text = json.get_ref<std::string&>();
  constexpr std::string_view call = "file_shape(";
  for (std::size_t at = 0; (at = text.find(call, at)) != std::string::npos; ++at) {
    const std::size_t start = at + call.size(), close = text.find(')', start);
    if (close == std::string::npos) return;
    const std::string_view name = trim(std::string_view(text).substr(start, close - start));
    if (name.size() < 2 || (name[0] != '\'' && name[0] != '"')) continue;
    if (const auto known = shapes.find(folder / name.substr(1, name.size() - 2));
        known != shapes.end())
      text.replace(at, close + 1 - at, fmt::format("[{}]", fmt::join(known->second, ", ")));
  }
}

void shorten_paths(Json& json) {
  if (json.is_string()) shorten_data_paths(json.get_ref<std::string&>());
  if (!json.is_structured()) return;
  if (const auto source = json.find("source"); source != json.end() && source->is_string()) {
    if (const Path path = source->get<std::string>(); path.is_absolute()) {
      *source = path.filename().string();
    }
  }
  for (Json& part : json) shorten_paths(part);
}

}  // namespace

Json stored_space(const Space& space) {
  Json stored = *space.document;
  stored.erase("$schema");
  stored["reference"] = "none";
  if (const auto arguments = stored.find("arguments"); arguments != stored.end()) {
    for (Json& argument : *arguments) argument.erase("fill");
  }
  drop_absolute_paths(stored.at("kernel"), "options");
  drop_absolute_paths(stored.at("kernel"), "include_dirs");
  spell_out_shapes(stored, space.folder, file_shape_answers());
  shorten_paths(stored);
  // Their expressions may read data files, which need not be there when this is read.
  if (stored.contains("problems")) stored["problems"] = space.problems;
  return stored;
}

}  // namespace varitune
