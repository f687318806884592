#include "tools/draft/proposed_kernel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/support/text.hpp"
#include "core/variant/macros.hpp"
#include "core/variant/options.hpp"
#include "tools/draft/guesses.hpp"
#include "tools/draft/translator.hpp"

namespace varitune {
namespace {

/// "32" for "32u" or "(32)". Anything but a whole number stays as it is.
std::string plain_number(std::string_view text) {
  std::string_view digits = text;
  if (digits.starts_with('(') && digits.ends_with(')'))
    digits = digits.substr(1, digits.size() - 2);
  digits = digits.substr(0, digits.find_last_not_of("uUlL") + 1);
  return std::string(Value::parse(digits).is_integer() ? digits : text);
}

/// As where one branch of an `#if` has a macro, and the other a parameter of that name.
bool is_also_variable(const SourceIndex& index, std::string_view name) {
  const auto declares = [&](const Token& type, const Token& token) {
    return token.is(name) && element_type_of(type.text);
  };
  return std::ranges::any_of(index.files, [&](const Outline& file) {
    return std::ranges::adjacent_find(file.code, declares) != file.code.end();
  });
}

}  // namespace

ProposedKernel::ProposedKernel(const SourceFile& source, KernelSignature kernel, Proposal& proposal,
                               std::vector<std::string> template_arguments, bool is_recorded)
    : file(source),
      signature(std::move(kernel)),
      interface(source.interface()),
      code(source.index(), signature.plain_name()),
      sites(find_launches(source.index(), signature.plain_name())),
      entry(signature.name) {
  if (template_arguments.empty()) template_arguments = launched_template_arguments(proposal);
  const std::vector<Variable>& declared = signature.template_parameters;
  template_arguments.resize(std::max(template_arguments.size(), declared.size()));
  for (std::size_t i = 0; i < declared.size(); ++i) {
    template_arguments[i] = add_template_parameter(declared[i], plain_number(template_arguments[i]),
                                                   proposal, is_recorded);
  }
  if (!template_arguments.empty()) entry += fmt::format("<{}>", join(template_arguments, ", "));

  std::string sample = proposal.frozen(entry);
  std::erase_if(sample, [](char c) { return c == '{' || c == '}'; });
  compiled = file.compile({sample}, [&](std::string_view name) { return code.reads(name); });
  for (const Tunable& macro : compiled.tunables) add_macro(macro, proposal, is_recorded);
  add_plain_defines(proposal);
}

std::vector<std::string> ProposedKernel::launched_template_arguments(const Proposal& proposal) {
  std::vector<std::string> arguments;
  if (sites.empty()) return arguments;
  // Of `if (side == 16) k<16><<<grid, side>>>` and its like, the branch that the block agrees with.
  std::ranges::stable_partition(sites, [&](const LaunchSite& site) {
    const std::optional<std::string> block =
        Translator(file.index(), interface, site).translate({site.shape[1], site.function});
    return std::ranges::count(site.template_arguments, block.value_or(""), text_of) > 0;
  });
  Translator translator(file.index(), interface, sites.front());
  for (const TokenSpan tokens : sites.front().template_arguments) {
    const std::optional<std::string> expression =
        translator.translate({tokens, sites.front().function});
    const std::optional<Value> value = expression ? proposal.evaluate(*expression) : std::nullopt;
    const std::string text = text_of(tokens);
    const bool is_type =
        !element_type_name(interface, text).empty() || interface.structs.contains(text);
    arguments.push_back(value ? value->text() : is_type ? text : "");
  }
  return arguments;
}

std::string ProposedKernel::deduced_type(const std::string& name) const {
  const std::vector<Variable>& declared = signature.parameters;
  for (const LaunchSite& site : sites) {
    for (std::size_t i = 0; i < std::min(declared.size(), site.arguments.size()); ++i) {
      std::string type =
          declared[i].type == name ? type_of({site.arguments[i], site.function}) : "";
      if (!element_type_name(file.interface(), type).empty() || interface.structs.contains(type))
        return type;
    }
  }
  return "";
}

std::string ProposedKernel::add_template_parameter(const Variable& parameter, std::string given,
                                                   Proposal& proposal, bool is_recorded) {
  if (given.empty()) given = plain_number(parameter.initial);
  if (parameter.type.starts_with("typename") || parameter.type.starts_with("class")) {
    if (given.empty()) given = deduced_type(parameter.name);
    return interface.aliases[parameter.name] = given.empty() ? "float" : given;
  }
  if (parameter.name.empty()) return given.empty() ? "0" : given;
  const bool is_fixed =
      is_recorded ? !guess::is_tile_size(parameter.name) : guess::is_problem_size(parameter.name);
  if (!given.empty() && (is_fixed || Value::parse(given).is_string())) return given;
  add_parameter(proposal, {parameter.name, given, false, parameter.type == "bool"},
                /*define=*/false);
  return '{' + parameter.name + '}';
}

void ProposedKernel::add_macro(const Tunable& macro, Proposal& proposal, bool is_recorded) {
  if (defined_macros(file.settings().options).contains(macro.name)) return;
  const Value given = Value::parse(plain_number(macro.fallback));
  const bool is_number = macro.fallback.empty() || given.is_integer() || given.is_bool();
  if (macro.is_type && macro.fallback.empty()) {
    interface.aliases[macro.name] = "float";
    proposal.defines[macro.name] = "'float'";
  } else if (is_recorded && !guess::is_tile_size(macro.name)) {
    return;
  } else if (is_number && guess::is_problem_size(macro.name)) {
    proposal.sizes.set(macro.name, given.is_integer() ? given : Value(1024));
    proposal.defines[macro.name] = macro.name;
  } else if (is_number) {
    add_parameter(proposal, {macro.name, plain_number(macro.fallback), false, macro.is_switch},
                  /*define=*/true);
  }
}

// Of a macro's definitions the index has the live one last.
void ProposedKernel::add_plain_defines(Proposal& proposal) {
  for (const auto& [key, definition] : std::views::reverse(file.index().macros)) {
    const std::string name(key), value = plain_number(text_of(definition.subspan(2)));
    if (!Value::parse(value).is_integer() || !code.reads(name) || configures_toolkit(name) ||
        !guess::is_tile_size(name) || parameters.contains(name) || file.is_from_library(name) ||
        is_also_variable(file.index(), name) ||
        std::ranges::count(compiled.tunables, name, &Tunable::name) > 0) {
      continue;
    }
    add_parameter(proposal, {name, value}, /*define=*/true);
  }
}

void ProposedKernel::add_parameter(Proposal& proposal, const Tunable& tunable, bool define) {
  parameters.insert(tunable.name);
  if (proposal.find(tunable.name) != nullptr) return;
  proposal.parameters.push_back(
      {tunable.name, guess::values(tunable, guess::block_axis(tunable.name, signature.bound)),
       define});
}

std::string ProposedKernel::parameter_name(std::size_t position) const {
  const bool is_named =
      position < signature.parameters.size() && !signature.parameters[position].name.empty();
  return is_named ? signature.parameters[position].name : fmt::format("argument{}", position + 1);
}

std::string ProposedKernel::covering_extent(const Proposal& proposal, const ProposedLaunch& launch,
                                            int axis, const std::string& blocks) const {
  for (const std::string_view name : code.block_strides(axis)) {
    const bool is_block = name == "blockDim" && axis < std::ssize(launch.block);
    const std::string stride = is_block ? launch.block[axis] : std::string(name);
    const std::optional<Value> size =
        proposal.varies(stride) ? proposal.evaluate(stride) : std::nullopt;
    if (!size || !size->is_integer() || *size < 1) continue;
    const Value count = Value::parse(blocks);
    return fmt::format("ceil_div({}, {})",
                       count.is_integer() ? std::to_string(count.as_uint() * size->as_uint())
                                          : as_factor(blocks) + " * " + size->text(),
                       stride);
  }
  return blocks;
}

std::vector<ParameterType> ProposedKernel::parameter_types() const {
  if (const auto& binary = compiled.compilation.binary) {
    if (auto exact = varitune::parameter_types(*binary, 0)) return std::move(*exact);
  }
  std::vector<ParameterType> types;
  types.reserve(signature.parameters.size());
  for (const Variable& parameter : signature.parameters) {
    types.push_back({parameter.type, parameter.type,
                     parameter.is_pointer || !parameter.extents.empty() ? 1 : 0,
                     parameter.is_const});
  }
  return types;
}

}  // namespace varitune
