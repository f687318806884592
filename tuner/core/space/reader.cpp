#include "core/space/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/space/automatic.hpp"
#include "core/space/limits.hpp"
#include "core/space/option_files.hpp"
#include "core/space/reading/parts.hpp"
#include "core/support/locations.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

using namespace reading;

constexpr std::uint64_t format_version = 1;

Json read_json(JsonCursor& cursor) {
  const JsonCursor::Kind kind = cursor.next();
  if (kind == JsonCursor::Kind::scalar) {
    const std::optional<Value> scalar = cursor.scalar();
    if (!scalar) return nullptr;
    // As nlohmann's own parser has it, an integer is unsigned unless it is negative.
    return scalar->is_integer() && !(*scalar < Value(0)) ? Json(scalar->as_uint()) : Json(*scalar);
  }
  if (kind == JsonCursor::Kind::list) {
    Json list = Json::array();
    cursor.list([&] { list.push_back(read_json(cursor)); });
    return list;
  }
  // Adding members one by one would search the object for each, and copy it whenever it grows.
  std::vector<std::pair<std::string, Json>> members;
  cursor.object(
      [&](std::string key, Position) { members.emplace_back(std::move(key), read_json(cursor)); });
  return Json::object_t(std::move_iterator(members.begin()), std::move_iterator(members.end()));
}

/// Comes before all else, since a newer file may have keys that are unknown here.
void check_version(const Field& root) {
  const std::optional<Field> field = root.find("version");
  if (!field) return;
  const std::uint64_t given = constant_size(*field);
  if (given == 0) field->fail("versions start at 1");
  if (given > format_version) {
    field->fail(
        fmt::format("the file has version {}, which is newer than the {} that Varitune {} "
                    "reads",
                    given, format_version, version()));
  }
}

/// The name becomes that of files in the cache.
std::string read_name(const Field& root, const std::string& file) {
  const std::optional<Field> given = root.find("name");
  std::string name = given ? given->string() : Path(file).stem().string();
  const bool unsafe = std::any_of(name.begin(), name.end(),
                                  [](unsigned char c) { return c < ' ' || c == '/' || c == '\\'; });
  if (unsafe || trim(name).empty() || name[0] == '.' || name.size() > limits::name_bytes) {
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return c < ' '; }, '?');
    given.value_or(root).fail(fmt::format(
        "the name '{}' cannot name a file in the cache: it needs 1 to {} bytes, with no '/', '\\' "
        "or control character, and no '.' first",
        name.substr(0, limits::name_bytes), limits::name_bytes));
  }
  return name;
}

void read_kernel(const Field& kernel, const Names& names, Space& space) {
  kernel.allow(keys_of("kernel"));
  if (const auto code = kernel.find("code")) {
    if (kernel.find("source")) code->fail("a kernel has 'source' or 'code', and not both");
    space.code = code->string();
    space.launch.source = "code.cu";
  } else {
    space.launch.source = names.word(kernel.at("source"));
  }
  if (const auto entry = kernel.find("entry")) space.entry = names.word(*entry);
  const auto read_texts = [&](std::string_view key, std::vector<std::string>& texts) {
    if (const auto list = kernel.find(key)) {
      for (const Field& each : list->elements(limits::entries)) texts.push_back(names.text(each));
    }
  };
  read_texts("options", space.options);
  read_texts("include_dirs", space.include_dirs);
  if (const auto compiler = kernel.find("compiler")) {
    space.compiler = static_cast<CompilerKind>(compiler->choice({"auto", "nvrtc", "nvcc"}));
  }
}

double read_positive(const Field& field) {
  const Value value = constant(field);
  if (value.is_string() || !(Value(0) < value)) field.expected("a number above zero");
  return value.as_double();
}

spec::Search read_search(const Field& field) {
  field.allow(keys_of("search"));
  spec::Search search;
  if (const auto strategy = field.find("strategy")) search.strategy = strategy->string();
  if (const auto seconds = field.find("seconds")) search.seconds = read_positive(*seconds);
  if (const auto trials = field.find("trials")) {
    read_positive(*trials);
    search.trials = constant_size(*trials);
  }
  if (const auto fraction = field.find("fraction")) {
    search.fraction = read_positive(*fraction);
    if (*search.fraction > 1) fraction->expected("a fraction of at most 1");
  }
  return search;
}

void read_settings(const Field& root, const Names& names, Space& space) {
  if (const auto schema = root.find("$schema")) schema->string();
  if (const auto description = root.find("description")) space.description = description->string();
  if (const auto metrics = root.find("metrics")) {
    metrics->allow(keys_of("metrics"));
    space.bytes = names.optional(*metrics, "bytes");
    space.flops = names.optional(*metrics, "flops");
  }
  if (const auto timing = root.find("timing")) {
    timing->allow(keys_of("timing"));
    if (const auto cache = timing->find("cache")) {
      space.cache = static_cast<CacheMode>(cache->choice({"warm", "cold"}));
    }
    if (const auto sustained = timing->find("sustained")) {
      constexpr double longest_s = 600;
      space.sustained_s = parse_duration(sustained->string()).value_or(0);
      if (space.sustained_s == 0 || space.sustained_s > longest_s) {
        sustained->expected(R"(a time such as "300ms" or "2s", of at most 10 minutes)");
      }
    }
  }
  if (const auto search = root.find("search")) space.search = read_search(*search);
}

void read_automatic(const Field& root, Space& space) {
  if (const auto inexact = root.find("inexact")) space.inexact = inexact->boolean();
  if (const auto varying = root.find("varying")) {
    for (const Field& each : varying->elements(limits::file_values)) {
      const std::string& name = space.varying.emplace_back(each.string());
      if (name != "grid") find_argument(each, name.substr(0, name.find_first_of(".[")), space);
    }
  }
  const std::optional<Field> automatic = root.find("automatic");
  if (!automatic) return;
  if (!automatic->is_list()) {
    if (automatic->boolean()) space.automatic = rewrite_names();
    return;
  }
  for (const Field& each : automatic->elements(limits::entries)) {
    if (std::ranges::count(rewrite_names(), each.string()) == 0)
      each.fail(unknown("rewrite", each.string(), rewrite_names()));
    space.automatic.push_back(each.string());
  }
}

void read_parts(const Field& root, Space& space) {
  check_version(root);
  root.allow(keys_of("space"));
  space.name = read_name(root, space.file);
  read_problems(root, space);
  const Names names = read_parameters(root, space);
  read_kernel(root.at("kernel"), names, space);
  if (const auto constraints = root.find("constraints")) {
    for (const Field& each : constraints->elements(limits::entries)) {
      space.constraints.push_back(names.expression(each));
    }
  }
  read_arguments(root, names, space);
  space.launch = read_pipeline(root.at("launch"), Purpose::launch, names, space);
  if (!root.find("reference")) {
    root.fail(R"(the key 'reference' is missing; "none" tunes without checking any result)");
  }
  space.reference = read_reference(root.at("reference"), names, space);
  read_settings(root, names, space);
  read_automatic(root, space);
}

Space read_text(std::string_view text, std::string file, Path folder, const Locator& locator) {
  if (text.size() > limits::file_bytes) {
    throw InputError(
        fmt::format("{}: the file is larger than {}", file, format_bytes(limits::file_bytes)));
  }
  Space space{.file = std::move(file), .folder = std::move(folder)};
  read_parts(Field(Item::parse(text, space.file), locator), space);
  Json document = parse_json(text, space.file);
  document["name"] = space.name;
  if (auto options = with_option_files(space.options, space.folder); options != space.options)
    document["kernel"]["options"] = space.options = std::move(options);
  space.document = std::make_shared<const Json>(std::move(document));
  return space;
}

}  // namespace

std::optional<Path> find_space(std::string_view word) {
  const Path given(word);
  std::vector<Path> candidates{given};
  if (const auto data = data_dir(); data && !given.has_parent_path()) {
    candidates.push_back(*data / "search_spaces" / given);
    candidates.push_back(*data / "search_spaces" / Path(given).concat(".json"));
  }
  for (const Path& candidate : candidates) {
    std::error_code error;
    if (exists(candidate, error) && !is_directory(candidate, error)) return candidate;
  }
  return std::nullopt;
}

Space read_space(const Path& path) {
  const std::string text = read_file(path, limits::file_bytes);
  return parse_space(text, path.string(), absolute(path).parent_path());
}

Space parse_space(std::string_view text, std::string file, Path folder) {
  const Locator locator = [&](Position position, const std::string& path) {
    return fmt::format("{}:{}:{}{}{}", file, position.line, position.column,
                       path.empty() ? "" : ": ", path);
  };
  return read_text(text, file, std::move(folder), locator);
}

Space parse_converted_space(const Json& document, std::string file, Path folder,
                            const std::function<std::string(const std::string& key)>& place) {
  const Locator locator = [&](Position, const std::string& path) { return place(path); };
  return read_text(dump(document), std::move(file), std::move(folder), locator);
}

Json parse_json(std::string_view text, std::string_view file) {
  JsonCursor cursor(text, file);
  Json json = read_json(cursor);
  cursor.finish();
  return json;
}

}  // namespace varitune
