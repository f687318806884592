#include "tools/formats/load_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/space/limits.hpp"
#include "core/space/reader.hpp"
#include "core/support/locations.hpp"
#include "core/support/text.hpp"
#include "tools/formats/t1/convert.hpp"

namespace varitune {
namespace {

/// What to add where a bare word names no space.
std::string bundled_spaces() {
  const std::optional<Path> data = data_dir();
  if (!data) return {};
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& file : std::filesystem::directory_iterator(*data / "search_spaces", error)) {
    if (file.path().extension() == ".json") names.push_back(file.path().filename().string());
  }
  std::sort(names.begin(), names.end());
  return names.empty() ? "" : "; the bundled spaces are " + join(names, ", ");
}

Path locate(std::string_view word) {
  if (std::optional<Path> path = find_space(word)) return *std::move(path);
  if (std::error_code error; is_directory(Path(word), error)) {
    throw InputError(fmt::format("{}: this is a folder, not a space file", word));
  }
  throw InputError(fmt::format("{}: no such file{}", word,
                               Path(word).has_parent_path() ? "" : bundled_spaces()));
}

}  // namespace

Space load_space(std::string_view word, const std::function<void(const std::string&)>& warn) {
  const Path path = locate(word);
  const Path folder = absolute(path).parent_path();
  const std::string text = read_file(path, limits::file_bytes);
  if (const Json document = parse_json(text, path.string()); t1::is_t1(document)) {
    return t1::convert(document, path.string(), folder, warn);
  }
  return parse_space(text, path.string(), folder);
}

}  // namespace varitune
