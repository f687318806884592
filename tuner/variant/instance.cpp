#include "variant/instance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>

#include "space/domain.hpp"
#include "support/text.hpp"
#include "variant/evaluate.hpp"
#include "variant/host_code.hpp"
#include "variant/includes.hpp"
#include "variant/macros.hpp"

namespace varitune {
namespace {

/// The sources of one translation unit, and their words.
struct Unit {
  std::shared_ptr<const Sources> sources;
  Vocabulary words;
};

/// The text outside the sources that may name a function in them.
std::string outside_text(const Space& space, const StringChoices& choices) {
  std::string text = join(space.options, " ");
  const auto add_entries = [&](const spec::Pipeline& pipeline) {
    for (const spec::Step& step : pipeline.steps) text += ' ' + step.entry;
  };
  add_entries(space.launch);
  add_entries(space.reference.launch);
  for (const spec::Argument& argument : space.arguments) {
    if (argument.fill) add_entries(argument.fill->kernel);
  }
  for (const spec::Define& define : space.defines) text += ' ' + define.value.text();
  for (const auto& [name, strings] : choices) text += ' ' + join(strings, " ");
  return text;
}

Unit make_unit(const Bundle& bundle, const Root& root, const std::string& outside) {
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
  remove_host_code(own, outside);
  Unit unit{std::make_shared<const Sources>(std::move(own)), {}};
  for (const auto& [key, text] : *unit.sources) unit.words.add(text);
  return unit;
}

std::vector<std::string> expand_options(const Space& space, const Scope& scope) {
  const SortedOptions sorted = sort_options(space.options);
  std::vector<std::string> options;
  for (const std::string& option : sorted.options) {
    const std::string expanded = substitute(option, scope, space.file);
    if (!trim(expanded).empty()) options.emplace_back(trim(expanded));
  }
  return options;
}

bool is_shared_buffer(const spec::Argument& argument) {
  return argument.kind == ArgumentKind::buffer && argument.role != Role::scratch;
}

/// Whether some variant may have the argument.
bool may_be_present(const Space& space, const spec::Argument& argument, const Scope& scope) {
  return !argument.when || space.depends_on_parameters(*argument.when) ||
         argument.when->holds(scope);
}

/// Whether a unit mentions a symbol: another source file than the kernel's need not have it.
bool mentions(const Unit& unit, const std::string& symbol) {
  return std::ranges::all_of(words_in(symbol), [&](auto word) { return unit.words.has(word); });
}

}  // namespace

struct Instance::Memo {
  std::mutex mutex;
  std::map<Root, Unit> units;
  std::optional<StringChoices> choices;
  std::optional<Configuration> baseline;
};

Instance::Instance(std::shared_ptr<const Bundle> bundle, Problem problem, DeviceInfo device)
    : bundle_(std::move(bundle)),
      problem_(std::move(problem)),
      device_(std::move(device)),
      memo_(std::make_shared<Memo>()) {}

const Configuration& Instance::baseline() const {
  const std::scoped_lock lock(memo_->mutex);
  if (!memo_->baseline) {
    const auto domain = make_domain(space(), problem_, device_);
    memo_->baseline = domain->configuration(domain->baseline());
  }
  return *memo_->baseline;
}

Configuration Instance::trusted_configuration() const {
  const Values& given = space().reference.parameters;
  const Scope scope = space().scope(problem_, device_);
  Configuration trusted;
  for (const spec::Parameter& parameter : space().parameters) {
    const Value* value = given.find(parameter.name);
    if (value == nullptr && parameter.default_value) value = &*parameter.default_value;
    trusted.set(parameter.name, value ? *value : parameter_values(parameter, scope).at(0));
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
  Root root = resolve_root(space(), pipeline.source, scope);

  std::unique_lock lock(memo_->mutex);
  if (!memo_->choices) memo_->choices = string_choices(space(), space().scope(problem_, device_));
  if (!memo_->units.contains(root))
    memo_->units.emplace(root, make_unit(*bundle_, root, outside_text(space(), *memo_->choices)));
  const Unit& unit = memo_->units.at(root);
  lock.unlock();

  Variant variant;
  variant.file = space().file;
  Program& program = variant.program;
  program.sources = unit.sources;
  program.main = std::move(root.main);
  program.include_dirs = std::move(root.include_dirs);
  program.pre_includes = std::move(root.pre_includes);
  program.options = expand_options(space(), scope);
  program.macros = all_macros(space(), scope, *memo_->choices);

  const bool own_source = pipeline.source == space().launch.source;
  for (const spec::Argument& argument : space().arguments) {
    // A generator fills buffers for every variant, not just for the baseline.
    bool present = seed && is_shared_buffer(argument) && !argument.symbol
                       ? may_be_present(space(), argument, scope)
                       : !argument.when || argument.when->holds(scope);
    if (argument.symbol && !own_source) present = present && mentions(unit, argument.name);
    if (argument.symbol && present) program.symbols.push_back(argument.name);
    variant.arguments.push_back(evaluate_argument(space(), argument, scope, present));
  }
  for (const spec::Step& step : pipeline.steps) add_step(variant, space(), step, scope, seed);
  drop_unread_macros(program, unit.words);
  return variant;
}

Variant Instance::variant(const Configuration& configuration) const {
  return build(space().launch, configuration);
}

std::vector<Argument> Instance::shared_arguments() const {
  const Scope scope = space().scope(problem_, device_);
  std::vector<Argument> arguments;
  for (const spec::Argument& argument : space().arguments) {
    const bool shared = is_shared_buffer(argument) && may_be_present(space(), argument, scope);
    arguments.push_back(shared ? evaluate_argument(space(), argument, scope, true)
                               : declared_argument(argument));
  }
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
