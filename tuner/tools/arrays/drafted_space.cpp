#include "tools/arrays/drafted_space.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/space/language/tokens.hpp"
#include "core/space/reader.hpp"
#include "core/space/writer.hpp"
#include "core/support/hash.hpp"
#include "core/support/text.hpp"
#include "core/variant/options.hpp"
#include "tools/arrays/inference.hpp"
#include "tools/draft/source_file.hpp"

namespace varitune {
namespace {

std::string plain_entry(const Json& kernel) {
  const std::string entry = kernel.value("entry", "");
  return std::string(trim(entry.substr(0, entry.find('<'))));
}

Json take_key(Json& keys, const char* key, Json otherwise) {
  if (keys.contains(key)) otherwise = std::move(keys[key]);
  keys.erase(key);
  return otherwise;
}

std::string c_name(ElementType type) {
  static const std::map<std::string, std::string> names{{"float32", "float"},
                                                        {"float64", "double"},
                                                        {"float16", "__half"},
                                                        {"int8", "signed char"},
                                                        {"uint8", "unsigned char"},
                                                        {"int16", "short"},
                                                        {"int32", "int"},
                                                        {"uint16", "unsigned short"},
                                                        {"uint32", "unsigned"},
                                                        {"int64", "long"},
                                                        {"uint64", "unsigned long"},
                                                        {"float32x2", "float2"},
                                                        {"float64x2", "double2"},
                                                        {"bfloat16", "__nv_bfloat16"},
                                                        {"float8_e4m3", "__nv_fp8_e4m3"},
                                                        {"float8_e5m2", "__nv_fp8_e5m2"}};
  const auto found = names.find(type.name());
  return found == names.end() ? type.name() : found->second;
}

/// Array libraries have few unsigned types, so the sign is let pass.
bool suits(ElementType taken, ElementType given) {
  if (taken.is_floating() || given.is_floating()) return taken.scalar() == given.scalar();
  return taken.scalar_bytes == given.scalar_bytes;
}

/// Adds the defines and the first value of each parameter, which may choose among declarations.
GivenMacros baseline_macros(const Json& keys, GivenMacros macros) {
  for (const char* key : {"parameters", "defines"}) {
    if (!keys.contains(key)) continue;
    for (const auto& [name, given] : keys[key].items()) {
      Json value =
          given.is_object() ? given.value("default", given.value("values", Json())) : given;
      if (value.is_array() && !value.empty()) value = Json(value[0]);
      macros[name] = value.is_number() || value.is_boolean() ? dump(value) : name;
    }
  }
  return macros;
}

/// Names an array's extents by the sizes that equal them, or that equal a run of them multiplied.
/// It works from the last of both, where a tie is most often right. It is only a guess: a size
/// at which it is wrong fails the check, and is then tuned by itself.
Json named_extents(const std::string& array, const Shape& shape, Problem& sizes) {
  std::vector<std::string> names;
  const auto size_equal_to = [&](std::uint64_t count) {
    std::string found;
    for (const auto& [name, value] : sizes) {
      if (value.is_integer() && value == count && std::ranges::count(names, name) == 0)
        found = name;
    }
    return found;
  };
  for (std::size_t end = shape.size(); end > 0;) {
    std::string name;
    std::size_t start = end;
    for (std::uint64_t count = 1; name.empty() && start > 0;)
      name = size_equal_to(count *= shape[--start]);
    if (name.empty()) {
      start = end - 1;
      name = fmt::format("{}_dim{}", array, start);
      sizes.set(name, shape[start]);
    }
    names.insert(names.begin(), name);
    end = start;
  }
  return names.empty() ? Json::array({1}) : Json(names);
}

}  // namespace

Space parse_given_space(Json document) {
  if (!document.contains("name") && document.contains("kernel") && document["kernel"].is_object()) {
    const std::string entry = unqualified(plain_entry(document["kernel"]));
    document["name"] = language::is_identifier(entry) ? entry : "kernel";
  }
  const std::string file = fmt::format("<{}>", document.value("name", "space"));
  return parse_converted_space(
      document, file, std::filesystem::current_path(),
      [&](const std::string& key) { return key.empty() ? file : file + ": " + key; });
}

DraftedSpace::DraftedSpace(Json keys)
    : keys_(std::move(keys)),
      shapes_(take_key(keys_, "shapes", Json::object())),
      outputs_(take_key(keys_, "outputs", Json::array()).get<Names>()),
      inouts_(take_key(keys_, "inouts", Json::array()).get<Names>()) {
  read_signature();
  name_template_arguments();
  std::vector<std::string> arrays;
  for (const Slot& slot : form_.slots) {
    if (slot.is_array) arrays.push_back(slot.name);
  }
  Names named = outputs_;
  named.insert(inouts_.begin(), inouts_.end());
  if (named.empty())
    throw InputError(form_.title + ": `outputs` has to name what the kernel writes");
  for (const auto& [name, shape] : shapes_.items()) named.insert(name);
  for (const std::string& name : named) {
    if (std::ranges::count(arrays, name) > 0) continue;
    throw InputError(fmt::format("{}: the kernel has no pointer named '{}'{}", form_.title, name,
                                 suggestion(name, arrays)));
  }
}

void DraftedSpace::read_signature() {
  Json kernel = keys_.at("kernel");
  const std::string entry = plain_entry(kernel);
  kernel["entry"] = "kernel";
  if (kernel.contains("options") && kernel["options"].is_array()) {
    std::erase_if(kernel["options"].get_ref<Json::array_t&>(),
                  [](const Json& option) { return !placeholders(dump(option)).empty(); });
  }
  const Json bare{{"name", keys_.value("name", unqualified(entry.empty() ? "kernel" : entry))},
                  {"kernel", kernel},
                  {"launch", {{"block", {1}}, {"grid", {1}}}},
                  {"reference", "none"}};
  const Bundle bundle = make_bundle(parse_given_space(bare));
  const SourceIndex declared(*bundle.sources,
                             resolve_root(bundle.space, bundle.space.launch.source, {}),
                             baseline_macros(keys_, defined_macros(bundle.space.options)));
  const Interface interface = read_interface(declared);
  const KernelSignature* found = entry.empty() && interface.kernels.size() == 1
                                     ? &interface.kernels.front()
                                     : interface.find_kernel(entry);
  if (found == nullptr) {
    std::vector<std::string> known;
    std::ranges::transform(interface.kernels, std::back_inserter(known), &KernelSignature::name);
    throw InputError(fmt::format("`entry` is '{}', and the source's kernels are: {}", entry,
                                 known.empty() ? "none" : join(known, ", ")));
  }
  signature_ = *found;
  if (entry.empty()) keys_["kernel"]["entry"] = signature_.name;
  form_.title = keys_["name"] = keys_.value("name", signature_.plain_name());

  for (const Variable& parameter : signature_.parameters) {
    const std::size_t index = form_.slots.size();
    const std::string& type = types_.emplace_back(element_type_name(interface, parameter.type));
    const bool is_array = parameter.is_pointer || !parameter.extents.empty();
    const bool is_whole = !is_array && !type.empty() && !ElementType::parse(type).is_floating() &&
                          ElementType::parse(type).lanes == 1;
    form_.slots.push_back(
        {parameter.name.empty() ? fmt::format("argument{}", index) : parameter.name,
         is_array,
         index,
         {},
         outputs_.contains(parameter.name) || inouts_.contains(parameter.name),
         is_whole && !language::is_keyword(parameter.name)});
    if (!is_array && type.empty() && !is_template_type(parameter.type)) {
      form_.refuse(index, fmt::format("is a {}, which takes a whole space with `arguments`",
                                      parameter.type));
    }
  }
}

/// A template's types come from the arrays, and its numbers from the parameters of the same names.
void DraftedSpace::name_template_arguments() {
  auto& entry = keys_["kernel"]["entry"].get_ref<std::string&>();
  std::vector<std::string> arguments;
  for (const Variable& parameter : signature_.template_parameters) {
    const bool is_tuned =
        keys_.contains("parameters") && keys_["parameters"].contains(parameter.name);
    if (is_tuned) {
      Json& listed = keys_["parameters"][parameter.name];
      if (!listed.is_object()) listed = {{"values", listed}};
      listed["define"] = false;  // a macro of its name would spoil the declaration
    }
    if (!is_tuned && !parameter.initial.empty()) break;
    arguments.push_back('{' + parameter.name + '}');
  }
  if (!arguments.empty() && entry.find('<') == entry.npos)
    entry += '<' + join(arguments, ", ") + '>';
}

bool DraftedSpace::is_template_type(const std::string& name) const {
  return std::ranges::count(signature_.template_parameters, name, &Variable::name) > 0;
}

/// The whole numbers that were passed, and the names that `shapes` adds.
Problem DraftedSpace::sizes_of(const Call& call) const {
  Problem sizes;
  for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
    const Slot& each = form_.slots[slot];
    if (each.is_array && !call.array(slot)) form_.refuse(slot, "is None, and has to be an array");
    if (!each.gives_problem) continue;
    const Value* number = call.number(slot);
    if (number == nullptr || number->is_real()) form_.refuse(slot, "has to be a whole number");
    sizes.set(each.name, *number);
  }
  for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
    const Json stated = shapes_.value(form_.slots[slot].name, Json::array());
    const auto extents =
        stated.empty() ? std::nullopt : folded(call.array(slot)->shape, stated.size());
    for (std::size_t i = 0; extents && i < stated.size(); ++i) {
      const std::string name = stated[i].is_string() ? stated[i].get<std::string>() : "";
      if (language::is_identifier(name) && !sizes.find(name)) sizes.set(name, (*extents)[i]);
    }
  }
  for (const auto& [name, value] : call.problem) sizes.set(name, value);
  return sizes;
}

std::string DraftedSpace::type_of(std::size_t slot, const Call& call, Problem& problem) const {
  const std::string& declared = signature_.parameters[slot].type;
  const Array* array = call.array(slot);
  if (is_template_type(declared)) {
    if (array && !problem.find(declared)) problem.set(declared, c_name(array->type));
    return '{' + declared + '}';
  }
  if (array == nullptr) return types_[slot];
  if (types_[slot].empty()) {
    const std::string name = form_.slots[slot].name + "_type";
    problem.set(name, array->type.name());
    return '{' + name + '}';
  }
  const ElementType taken = ElementType::parse(types_[slot]);
  if (suits(taken, array->type)) return array->type.name();
  form_.refuse(slot, fmt::format("has the dtype {}, and the kernel takes {}", array->type.name(),
                                 taken.scalar().name()));
}

DraftedSpace::Draft DraftedSpace::draft(const Call& call, const Names& read) const {
  Problem problem = sizes_of(call);
  Json arguments = Json::array();
  Hash kind;
  bool has_unnamed_extent = false;
  for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
    const Slot& each = form_.slots[slot];
    Json argument{{"name", each.name}, {"type", type_of(slot, call, problem)}};
    if (each.is_array) {
      const std::size_t named = problem.size();
      argument["shape"] = shapes_.contains(each.name)
                              ? shapes_[each.name]
                              : named_extents(each.name, call.array(slot)->shape, problem);
      has_unnamed_extent |= problem.size() > named;
    }
    kind.add(dump(argument)).add(each.is_written);
    if (each.is_written) {
      argument["role"] = inouts_.contains(each.name) || read.contains(each.name) ? "inout" : "out";
    } else if (const auto* lanes = std::get_if<std::vector<Value>>(&call.given[slot])) {
      for (const Value& lane : *lanes) argument["value"].push_back(number_json(lane));
    } else if (!each.is_array) {
      argument["value"] = each.gives_problem ? Json(each.name) : number_json(*call.number(slot));
    }
    arguments.push_back(std::move(argument));
  }
  for (const auto& [name, value] : problem)
    kind.add(name).add(value.is_string() ? value.text() : "");
  Json document = keys_;
  kind.add(dump(document));
  document["problems"] = Json::array({problem});
  document["arguments"] = std::move(arguments);
  return {std::move(document), kind.hex(), std::move(problem), has_unnamed_extent};
}

}  // namespace varitune
