#include "core/variant/bundle.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include <varitune/error.hpp>

#include "core/source/disk_tree.hpp"
#include "core/source/includes.hpp"
#include "core/source/plain_defines.hpp"
#include "core/support/encoding.hpp"
#include "core/support/hash.hpp"
#include "core/support/match.hpp"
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

void add(Hash& hash, std::span<const std::string> texts) {
  hash.add(texts.size());
  for (const std::string& text : texts) hash.add(text);
}

void add(Hash& hash, std::span<const Expression> expressions) {
  hash.add(expressions.size());
  for (const Expression& expression : expressions) hash.add(expression.text());
}

void add_step(Hash& hash, const spec::Step& step) {
  add(hash, step.clear);
  hash.add(step.entry);
  for (const auto* extents : {&step.block, &step.grid, &step.cluster}) add(hash, *extents);
  for (const auto* setting : {&step.shared_bytes, &step.cooperative, &step.when}) {
    hash.add(*setting ? (*setting)->text() : "");
  }
  if (step.overlap) hash.add("overlap").add(step.overlap->text());
  if (!step.arguments) return;
  for (const spec::Operand& operand : *step.arguments) {
    add(hash.add(operand.name).add(operand.type), operand.value);
  }
}

void add_argument(Hash& hash, const spec::Argument& argument) {
  const auto head = [&](const std::string& type) -> Hash& {
    return hash.add(argument.kind.index()).add(type).add(argument.symbol ? argument.name : "");
  };
  match(
      argument.kind, [&](const spec::Scalar& scalar) { head(scalar.type); },
      [&](const spec::Struct& given) {
        head("");
        for (const spec::Operand& field : given.fields) {
          hash.add(field.type);
          if (field.count) hash.add(field.count->text());
          if (field.opens + field.closes > 0) hash.add(field.opens).add(field.closes);
        }
      },
      [&](const spec::Buffer& buffer) { head(buffer.type); },
      [&](const spec::Texture& texture) {
        head("").add(static_cast<std::uint64_t>(texture.style.layout));
      },
      [&](const spec::TensorMap& map) {
        add(head(map.swizzle ? map.swizzle->text() : "").add(map.fills_with_nan), map.box);
      },
      [&](const spec::PointerList& list) { head("").add(list.buffers.size()); });
}

void add_kernel_sources(Hash& hash, const Bundle& bundle) {
  const Space& space = bundle.space;
  BundledTree tree(*bundle.sources);
  std::set<std::string> units;
  for (const Root& root : possible_roots(space, space.launch.source)) {
    const auto files = reachable_files(tree, root, [&] { return macro_text(space); });
    Hash unit;
    for (const std::string& key : files) {
      if (!is_link(*tree.find(key))) unit.add(*tree.find(key));
    }
    if (!files.empty()) units.insert(unit.hex());
  }
  for (const std::string& unit : units) hash.add(unit);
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
  if (space.code) given[space.launch.source] = decode_text(*space.code, space.file);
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

std::string source_fingerprint(const Bundle& bundle) {
  const Space& space = bundle.space;
  Hash hash;
  add_kernel_sources(hash, bundle);
  add(hash, sort_options(space.options).options);

  std::map<std::string, std::string> macros;  // sorted, as their order makes no difference
  for (const spec::Define& define : space.defines) macros[define.name] = define.value.text();
  for (const spec::Parameter& parameter : space.parameters) {
    if (!parameter.define) macros[parameter.name] = "";
  }
  for (const auto& [name, value] : macros) hash.add(name).add(value);

  for (const spec::Step& step : space.launch.steps) add_step(hash.add("step"), step);
  for (const spec::Argument& argument : space.arguments) add_argument(hash, argument);
  // The first release let the source's definition stand, so its winners were other code.
  if (overrides_defines(*bundle.sources, bundle.space)) hash.add("overrides");
  return hash.hex();
}

}  // namespace varitune
