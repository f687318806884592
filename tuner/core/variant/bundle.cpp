#include "core/variant/bundle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/source/disk_tree.hpp"
#include "core/space/file_shapes.hpp"
#include "core/space/reader.hpp"
#include "core/support/encoding.hpp"
#include "core/support/text.hpp"
#include "core/variant/macros.hpp"
#include "core/variant/options.hpp"

namespace varitune {
namespace {

constexpr std::size_t most_path_combinations = 100'000;

/// The names that decide a pipeline's paths, with those that their defines read.
std::set<std::string> names_in_paths(const Space& space, const std::string& source) {
  const SortedOptions sorted = sort_options(space.options);
  std::set<std::string> names;
  for (const auto& paths :
       {std::vector{source}, space.include_dirs, sorted.include_dirs, sorted.pre_includes}) {
    for (const std::string& path : paths) {
      for (const std::string& name : placeholders(path)) names.insert(name);
    }
  }
  for (auto define = space.defines.rbegin(); define != space.defines.rend(); ++define) {
    if (!names.contains(define->name)) continue;
    names.insert(define->value.names().begin(), define->value.names().end());
  }
  return names;
}

/// Every combination of the named parameters' values.
std::vector<Configuration> combinations(const Space& space, const Problem& problem,
                                        const std::set<std::string>& names) {
  std::vector<Configuration> all(1);
  for (const spec::Parameter& parameter : space.parameters) {
    if (!names.contains(parameter.name)) continue;
    const std::vector<Value> values = parameter_values(parameter, space.scope(problem, {}));
    if (all.size() * values.size() > most_path_combinations) {
      throw InputError(fmt::format("{}: the paths depend on more than the limit of {}",
                                   parameter.place, plural(most_path_combinations, "combination")));
    }
    std::vector<Configuration> longer;
    for (const Configuration& start : all) {
      for (const Value& value : values) longer.emplace_back(start).set(parameter.name, value);
    }
    all = std::move(longer);
  }
  return all;
}

/// Where a pipeline's unit may start: one place, unless its paths hold placeholders.
std::set<Root> possible_roots(const Space& space, const std::string& source) {
  const std::set<std::string> names = names_in_paths(space, source);
  if (names.empty()) return {resolve_root(space, source, {})};
  std::set<Root> roots;
  for (const Problem& problem : space.problems) {
    for (const Configuration& configuration : combinations(space, problem, names)) {
      roots.insert(resolve_root(space, source, space.scope(problem, {}, configuration)));
    }
  }
  return roots;
}

/// All that the space could put into a macro, one value to a line.
std::string macro_text(const Space& space) {
  std::set<std::string> lines(space.options.begin(), space.options.end());
  for (const spec::Define& define : space.defines) {
    for (const std::string_view piece : split(define.value.text(), '\'')) lines.emplace(piece);
  }
  for (const Problem& problem : space.problems) {
    for (const auto& [name, strings] : string_choices(space, space.scope(problem, {}))) {
      lines.insert(strings.begin(), strings.end());
    }
  }
  return join(std::vector(lines.begin(), lines.end()), "\n");
}

void read_pipeline(DiskTree& tree, const Space& space, const std::string& source) {
  std::string main;
  bool found = false;
  for (Root root : possible_roots(space, source)) {
    tree.leave_out_foreign(root.include_dirs);
    found |= !reachable_files(tree, root, [&] { return macro_text(space); }).empty();
    main = root.main;
  }
  // Constraints may rule some of several files out, so those are missed only when they are needed.
  if (!found) {
    throw InputError(fmt::format("{}: the source file {} does not exist", space.file,
                                 (space.folder / main).lexically_normal().string()));
  }
}

}  // namespace

Path Bundle::data_file(const std::string& path) const {
  const auto moved = relocated.find(path);
  return moved == relocated.end() ? space.folder / path : moved->second;
}

void Bundle::give(GivenData data) {
  given = std::move(data);
  const auto as_fill = [&](const std::shared_ptr<const Bytes>& bytes) {
    return spec::Fill{.kind = spec::Fill::Kind::given, .place = space.file, .given = bytes};
  };
  for (const auto& [name, bytes] : given.inputs) {
    std::get<spec::Buffer>(space.arguments[space.find_argument(name).value()].kind).fill =
        as_fill(bytes);
  }
  if (!given.expected) return;
  space.reference = {.kind = spec::Reference::Kind::files, .place = space.file};
  for (const auto& [name, bytes] : *given.expected) space.reference.fills[name] = as_fill(bytes);
}

Bundle make_bundle(Space space, Sources given) {
  if (space.code) given.try_emplace(space.launch.source, decode_source(*space.code, space.file));
  std::set<std::string> sources{space.launch.source};
  const auto note = [&](const spec::Fill& fill) {
    if (fill.kind == spec::Fill::Kind::kernel) sources.insert(fill.kernel.source);
  };
  for (const spec::Argument& argument : space.arguments) {
    if (argument.as<spec::Buffer>() && argument.buffer().fill) note(*argument.buffer().fill);
  }
  for (const auto& [name, fill] : space.reference.fills) note(fill);
  if (space.reference.kind == spec::Reference::Kind::launch) {
    sources.insert(space.reference.launch.source);
  }
  DiskTree tree(space.folder, std::move(given));
  for (const std::string& source : sources) read_pipeline(tree, space, source);
  return {std::move(space), std::make_shared<const Sources>(tree.take())};
}

std::set<std::vector<std::string>> kernel_units(const Bundle& bundle) {
  BundledTree tree(*bundle.sources);
  std::set<std::vector<std::string>> units;
  for (const Root& root : possible_roots(bundle.space, bundle.space.launch.source))
    units.insert(reachable_files(tree, root, [&] { return macro_text(bundle.space); }));
  units.erase(std::vector<std::string>());
  return units;
}

void to_json(Json& json, const Bundle& bundle) {
  json = {{"file", bundle.space.file},           {"folder", bundle.space.folder.string()},
          {"document", *bundle.space.document},  {"sources", *bundle.sources},
          {"file_shapes", file_shape_answers()}, {"relocated", Json::object()}};
  for (const auto& [path, place] : bundle.relocated) json["relocated"][path] = place.string();
}

void from_json(const Json& json, Bundle& bundle) {
  adopt_file_shapes(json.at("file_shapes").get<FileShapes>());
  bundle.space = parse_space(dump(json.at("document"), 2), json.at("file").get<std::string>(),
                             json.at("folder").get<std::string>());
  bundle.sources = std::make_shared<const Sources>(json.at("sources").get<Sources>());
  bundle.relocated.clear();
  for (const auto& [path, place] : json.at("relocated").items()) {
    bundle.relocated.emplace(path, place.get<std::string>());
  }
}

}  // namespace varitune
