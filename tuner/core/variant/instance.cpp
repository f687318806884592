#include "core/variant/instance.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "core/source/includes.hpp"
#include "core/source/kernel_code.hpp"
#include "core/source/plain_defines.hpp"
#include "core/space/domain.hpp"
#include "core/support/text.hpp"
#include "core/variant/evaluate.hpp"
#include "core/variant/macros.hpp"
#include "core/variant/options.hpp"
#include "core/variant/rewritten.hpp"

namespace varitune {

/// The sources of one translation unit, and their words.
struct UnitSources {
  std::shared_ptr<const Sources> sources;
  Vocabulary words;
};

namespace {

/// The names in a program's entries. Template arguments that are numbers are left out.
std::string entry_names(const Program& program) {
  std::string names;
  for (const std::string& entry : program.entries) {
    for (const std::string_view word : words_in(entry)) {
      if (word[0] < '0' || word[0] > '9') names.append(word).push_back(' ');
    }
  }
  return names;
}

/// The words that a space's macros and options could bring into the sources.
std::string macro_words(const Space& space, const StringChoices& choices, const Sources& sources) {
  std::string words = join(space.options, " ");
  for (const spec::Define& define : space.defines) {
    words += fmt::format(" {} {}", define.name, define.value.text());
  }
  for (const auto& choice : choices) {
    const auto is_in = [&](const auto& file) { return has_word_with(file.second, choice.first); };
    if (std::ranges::any_of(sources, is_in))
      words += fmt::format(" {} {}", choice.first, join(choice.second, " "));
  }
  return words;
}

UnitSources make_unit(const Bundle& bundle, const Root& root, const std::string& entries,
                      const StringChoices& choices, bool with_nvcc) {
  BundledTree tree(*bundle.sources);
  bool computed = false;
  const std::vector<std::string> files = reachable_files(tree, root, [&] {
    computed = true;
    return "";
  });
  if (files.empty()) {
    throw InputError(
        fmt::format("{}: the source file {} does not exist, or no listed parameter value or "
                    "problem leads to it",
                    bundle.space.file, root.main));
  }
  Sources own = computed ? *bundle.sources : Sources{};
  for (const std::string& key : files) own.emplace(key, *tree.find(key));
  blank_overridden_defines(own, bundle.space);
  if (!with_nvcc && !root.main.ends_with(".ptx"))
    prune(own, entries + macro_words(bundle.space, choices, own));
  UnitSources unit{std::make_shared<const Sources>(std::move(own)), {}};
  for (const auto& [key, text] : *unit.sources) unit.words.add(text);
  return unit;
}

std::vector<std::string> expand_options(const Space& space, const Scope& scope) {
  std::vector<std::string> options = spell_out_defines(sort_options(space.options).options);
  for (std::string& option : options) option = substitute(option, scope, space.file);
  return split_options(options);
}

bool is_shared_buffer(const spec::Argument& argument) {
  return argument.as<spec::Buffer>() != nullptr && !argument.has_role(Role::scratch);
}

/// Whether some variant may have the argument.
bool may_be_present(const Space& space, const spec::Argument& argument, const Scope& scope) {
  return !argument.when || space.depends_on_parameters(*argument.when) ||
         argument.when->holds(scope);
}

/// Kernels that have no 3D fetch read an array of three dimensions as 2D, as they do an image with
/// channels. Where the launch's own kernels show no fetch, all the sources' functions decide.
bool fetches_only_in_2d(const Bundle& bundle, const std::string& fetch) {
  const SourceIndex index(*bundle.sources);
  bool in_2d = false, in_3d = false;
  for (const spec::Step& step : bundle.space.launch.steps) {
    for (const std::string_view name : words_in(step.entry)) {
      const KernelCode code(index, name);
      in_2d |= code.reads_any(fetch + "2D");
      in_3d |= code.reads_any(fetch + "3D");
    }
  }
  if (in_2d || in_3d) return !in_3d;
  for (const Outline& file : index.files) {
    std::string code = text_of(file.code);
    for (const TokenSpan directive : file.directives) code += '\n' + text_of(directive);
    in_2d |= has_word_with(code, fetch + "2D");
    in_3d |= has_word_with(code, fetch + "3D");
  }
  return in_2d && !in_3d;
}

/// Whether a unit mentions a symbol: another source file than the kernel's need not have it.
bool mentions(const UnitSources& unit, const std::string& symbol) {
  return std::ranges::all_of(words_in(symbol), [&](auto word) { return unit.words.has(word); });
}

}  // namespace

struct Instance::Memo {
  std::mutex mutex;
  std::map<std::pair<Root, std::string>, UnitSources> units;  // by root and entry names
  std::optional<StringChoices> choices;
  std::optional<Configuration> baseline;
  std::map<std::string, bool> flat;  // by the start of the fetches' names

  void flatten_textures(std::vector<Argument>& arguments, const Bundle& bundle) {
    for (Argument& argument : arguments) {
      auto* texture = std::get_if<arg::Texture>(&argument.kind);
      if (!texture || !texture->style.is_volume(arguments[texture->source].buffer().shape))
        continue;
      const std::string fetch = texture->style.is_surface() ? "surf" : "tex";
      const std::scoped_lock lock(mutex);
      if (!flat.contains(fetch)) flat[fetch] = fetches_only_in_2d(bundle, fetch);
      texture->style.flat = flat[fetch];
    }
  }
};

Instance::Instance(std::shared_ptr<const Bundle> bundle, Problem problem, DeviceInfo device)
    : bundle_(std::move(bundle)),
      problem_(std::move(problem)),
      device_(std::move(device)),
      compiler_(device_.is_host() ? CompilerKind::nvrtc : space().compiler),
      memo_(std::make_shared<Memo>()) {}

Instance Instance::compiled_by(std::string_view compiler) const {
  if (!compiler.starts_with("nvcc") && !compiler.starts_with("NVRTC")) return *this;
  Instance other = with_nvcc(compiler.starts_with("nvcc"));
  if (other.may_turn_to_nvcc()) other.compiler_ = CompilerKind::nvrtc;
  return other;
}

Instance Instance::with_nvcc(bool nvcc) const {
  if (nvcc == uses_nvcc()) return *this;
  Instance other(bundle_, problem_, device_);
  other.compiler_ = nvcc ? CompilerKind::nvcc : CompilerKind::nvrtc;
  return other;
}

const Configuration& Instance::baseline() const {
  const std::scoped_lock lock(memo_->mutex);
  if (!memo_->baseline) {
    const auto domain = make_domain(space(), problem_, device_);
    memo_->baseline = domain->configuration(domain->baseline());
  }
  return *memo_->baseline;
}

std::uint64_t Instance::buffer_bytes() const {
  std::uint64_t bytes = 0;
  for (const Argument& argument : shared_arguments()) {
    if (argument.present && __builtin_add_overflow(bytes, argument.buffer().bytes(), &bytes))
      return UINT64_MAX;
  }
  return bytes;
}

Configuration Instance::trusted_configuration() const {
  const Values& given = space().reference.parameters;
  const Scope scope = space().scope(problem_, device_);
  Configuration trusted;
  for (const spec::Parameter& parameter : space().parameters) {
    const Value* value = given.find(parameter.name);
    trusted.set(parameter.name, value ? *value : parameter.default_in(scope));
  }
  if (!violation(space(), problem_, device_, trusted)) return trusted;
  try {  // the defaults do not go with the given values, but other values may
    const auto domain = make_domain(space(), problem_, device_, given);
    return domain->configuration(domain->baseline());
  } catch (const InputError&) {
    return trusted;  // it lies outside the space on purpose
  }
}

Variant Instance::build(const spec::Pipeline& pipeline, const Configuration& configuration,
                        std::optional<std::uint64_t> seed) const {
  Scope scope = space().scope(problem_, device_, configuration);
  // In expressions the seed has 31 bits, so that it fits any usual type.
  if (seed && !scope.values.find("seed")) scope.values.set("seed", *seed & 0x7FFFFFFF);
  Variant variant;
  variant.file = space().file;
  for (const spec::Argument& argument : space().arguments) {
    // A generator fills buffers for every variant, not just for the baseline.
    const bool present = seed && is_shared_buffer(argument) && !argument.symbol
                             ? may_be_present(space(), argument, scope)
                             : !argument.when || argument.when->holds(scope);
    variant.arguments.push_back(
        evaluate_argument(space(), variant.arguments.size(), scope, present));
  }
  for (Argument& argument : variant.arguments) {
    const auto* texture = argument.as<arg::Texture>();
    if (texture && !variant.arguments[texture->source].present) argument.present = false;
  }
  memo_->flatten_textures(variant.arguments, bundle());
  for (std::size_t listed = 0; listed < pipeline.steps.size(); ++listed) {
    const std::size_t before = variant.steps.size();
    add_step(variant, space(), pipeline.steps[listed], scope, seed);
    if (variant.steps.size() > before) variant.steps.back().listed = listed;
  }
  complete_program(variant, pipeline.source, scope);
  return variant;
}

void Instance::complete_program(Variant& variant, const std::string& source,
                                const Scope& scope) const {
  Program& program = variant.program;
  const std::pair key(resolve_root(space(), source, scope), entry_names(program));
  const auto& [root, entries] = key;

  std::unique_lock lock(memo_->mutex);
  if (!memo_->choices) memo_->choices = string_choices(space(), space().scope(problem_, device_));
  if (!memo_->units.contains(key)) {
    memo_->units.emplace(key, make_unit(*bundle_, root, entries, *memo_->choices, uses_nvcc()));
  }
  const UnitSources& unit = memo_->units.at(key);
  lock.unlock();

  program.sources = unit.sources;
  program.main = root.main;
  program.with_nvcc = uses_nvcc();
  program.include_dirs = root.include_dirs;
  program.pre_includes = root.pre_includes;
  program.options = expand_options(space(), scope);
  program.macros = all_macros(space(), scope, *memo_->choices);
  for (Argument& argument : variant.arguments) {
    if (!argument.symbol) continue;
    if (source != space().launch.source) argument.present &= mentions(unit, argument.name);
    if (argument.present) program.symbols.push_back(argument.name);
  }
  drop_unread_macros(program, unit.words);
}

Variant Instance::variant(const Configuration& configuration) const {
  Variant made = build(space().launch, configuration);
  apply_rewrites(made, space(), configuration);
  return made;
}

std::vector<Argument> Instance::shared_arguments() const {
  const Scope scope = space().scope(problem_, device_);
  std::vector<Argument> arguments;
  for (const spec::Argument& argument : space().arguments) {
    const bool shared = is_shared_buffer(argument) && may_be_present(space(), argument, scope);
    arguments.push_back(shared ? evaluate_argument(space(), arguments.size(), scope, true)
                               : declared_argument(space(), arguments.size()));
  }
  memo_->flatten_textures(arguments, bundle());
  return arguments;
}

std::optional<Variant> Instance::reference() const {
  switch (space().reference.kind) {
    case spec::Reference::Kind::launch: return build(space().reference.launch, baseline());
    case spec::Reference::Kind::parameters: return variant(trusted_configuration());
    default: return std::nullopt;
  }
}

}  // namespace varitune
