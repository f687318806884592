#include "core/source/plain_defines.hpp"
#include "core/space/file_shapes.hpp"
#include "core/space/reader.hpp"
#include "core/support/hash.hpp"
#include "core/support/wire.hpp"
#include "core/variant/instance.hpp"
#include "core/variant/options.hpp"

namespace varitune {
namespace {

/// Hashes a document so that the order of an object's keys makes no difference.
void add(Hash& hash, const Json& json) {
  if (json.is_object()) {
    std::map<std::string, const Json*> sorted;
    for (const auto& [key, value] : json.items()) sorted.emplace(key, &value);
    hash.add("{").add(sorted.size());
    for (const auto& [key, value] : sorted) add(hash.add(key), *value);
  } else if (json.is_array()) {
    hash.add("[").add(json.size());
    for (const Json& item : json) add(hash, item);
  } else {
    hash.add(dump(json));
  }
}

/// The space's file, less the keys that no measurement of a given configuration depends on.
Json measured_part(const Space& space) {
  Json document = *space.document;
  for (const char* key : {"$schema", "constraints", "description", "metrics", "name", "parameters",
                          "problems", "search", "version"}) {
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

}  // namespace

std::string check_fingerprint(const Bundle& bundle) {
  Json document = measured_part(bundle.space);
  document.erase("timing");
  Hash hash;
  add(hash.add(defaults_revision), document);
  for (const auto& [key, text] : *bundle.sources) hash.add(text);
  return hash.hex();
}

std::string Instance::trial_context(std::string_view compiler) const {
  Hash hash;
  hash.add(compiler).add(problem_.key());
  hash.add(device_.name).add(device_.description).add(device_.arch).add(device_.sm_count);
  add(hash, measured_part(space()));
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
  if (overrides_defines(*bundle_->sources, space()) ||
      split_options(space().options).size() > space().options.size()) {
    hash.add("overrides");  // the first release compiled such a space to other code
  }
  return hash.hex();
}

VARITUNE_WIRE(Program::Macro, name, value, from_parameter)
VARITUNE_WIRE(Program, sources, main, macros, options, include_dirs, entries, symbols, pre_includes,
              with_nvcc)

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
