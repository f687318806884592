// The three hashes that stored files hold: of the sources, of the check, and of a trial's context.
// Any change to what they cover makes users' results stale.
#include <nlohmann/json.hpp>

#include "core/source/plain_defines.hpp"
#include "core/support/hash.hpp"
#include "core/support/match.hpp"
#include "core/variant/instance.hpp"
#include "core/variant/options.hpp"

namespace varitune {
namespace {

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
  std::set<std::string> units;
  for (const std::vector<std::string>& files : kernel_units(bundle)) {
    Hash unit;
    for (const std::string& key : files) {
      if (!link_target(bundle.sources->at(key))) unit.add(bundle.sources->at(key));
    }
    units.insert(unit.hex());
  }
  for (const std::string& unit : units) hash.add(unit);
}

/// Hashes a document so that the order of an object's keys makes no difference.
void add_json(Hash& hash, const Json& json) {
  if (json.is_object()) {
    std::map<std::string, const Json*> sorted;
    for (const auto& [key, value] : json.items()) sorted.emplace(key, &value);
    hash.add("{").add(sorted.size());
    for (const auto& [key, value] : sorted) add_json(hash.add(key), *value);
  } else if (json.is_array()) {
    hash.add("[").add(json.size());
    for (const Json& item : json) add_json(hash, item);
  } else {
    hash.add(dump(json));
  }
}

/// The space's file, less the keys that no measurement of a given configuration depends on.
Json measured_part(const Space& space) {
  Json document = *space.document;
  for (const char* key : {"$schema", "constraints", "description", "metrics", "name", "parameters",
                          "problems", "search", "version", "automatic", "inexact"}) {
    document.erase(key);
  }
  for (const spec::Parameter& parameter : space.parameters) {
    if (!parameter.define) document["not defined"][parameter.name] = true;
  }
  if (space.sustained_s > 0) {  // it bears on the final round alone
    document["timing"].erase("sustained");
    if (document["timing"].empty()) document.erase("timing");
  }
  return document;
}

/// Change it with the default fills or tolerances, so that trials which used them are not resumed.
constexpr std::string_view defaults_revision = "signed inputs, scaled tolerance";

bool uses_floating_defaults(const Instance& instance) {
  for (std::size_t i = 0; i < instance.space().arguments.size(); ++i) {
    if (instance.has_scaled_tolerance(i)) return true;
  }
  return !instance.signed_buffers().empty();
}

/// Releases that did not spell these out compiled such a space to other code.
void add_spelt_defines(Hash& hash, const Space& space) {
  if (spell_out_defines(space.options) != split_options(space.options)) hash.add("spelt defines");
}

}  // namespace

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
  if (!overridden_defines(*bundle.sources, bundle.space).empty()) hash.add("overrides");
  add_spelt_defines(hash, space);
  if (!space.varying.empty()) add(hash, space.varying);
  return hash.hex();
}

std::string check_fingerprint(const Bundle& bundle) {
  Json document = measured_part(bundle.space);
  document.erase("timing");
  Hash hash;
  add_json(hash.add(defaults_revision), document);
  for (const auto& [key, text] : *bundle.sources) hash.add(text);
  return hash.hex();
}

std::string Instance::trial_context(std::string_view compiler) const {
  Hash hash;
  hash.add(compiler).add(problem_.key());
  hash.add(device_.name).add(device_.description).add(device_.arch).add(device_.sm_count);
  add_json(hash, measured_part(space()));
  for (const auto& [key, text] : *bundle_->sources) hash.add(key).add(text);
  for (const Argument& argument : shared_arguments()) {
    hash.add(to_string(argument.as<arg::Buffer>() ? argument.buffer().shape : Shape{}));
  }
  for (const std::string& path : data_files()) hash.add(read_file(bundle_->data_file(path)));
  const GivenData& given = bundle_->given;
  for (const auto& contents : {given.inputs, given.expected.value_or(GivenData::Contents{})}) {
    for (const auto& [name, bytes] : contents) {
      hash.add(name).add({reinterpret_cast<const char*>(bytes->data()), bytes->size()});
    }
  }
  if (uses_floating_defaults(*this)) hash.add(defaults_revision);
  if (!overridden_defines(*bundle_->sources, space()).empty() ||
      split_options(space().options).size() > space().options.size()) {
    hash.add("overrides");  // the first release compiled such a space to other code
  }
  add_spelt_defines(hash, space());
  return hash.hex();
}

}  // namespace varitune
