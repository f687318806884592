#include "tools/arrays/drafted_space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/source/kernel_name.hpp"
#include "core/space/language/tokens.hpp"
#include "core/space/reader.hpp"
#include "core/space/writer.hpp"
#include "core/support/hash.hpp"
#include "core/support/text.hpp"
#include "core/variant/options.hpp"
#include "tools/arrays/extension_source.hpp"
#include "tools/arrays/extent_names.hpp"
#include "tools/arrays/inference.hpp"
#include "tools/draft/source_file.hpp"

namespace varitune {
namespace {

std::string plain_entry(const Json& kernel) {
  const std::string entry = kernel.value("entry", "");
  return std::string(trim(kernel_name(entry)));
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

/// The one kernel of the sources, or else of their main file. Empty where there are several.
std::string only_kernel(const Interface& all, const Sources& sources, const std::string& main) {
  if (all.kernels.size() == 1) return all.kernels.front().name;
  const Sources alone{{main, sources.at(main)}};
  const Interface own = read_interface(SourceIndex(alone, {main}));
  return own.kernels.size() == 1 ? own.kernels.front().name : "";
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

/// Empty for any other type.
std::string complex_type(const std::string& type) {
  if (is_among(type, "cuComplex cuFloatComplex")) return "float32x2";
  return type == "cuDoubleComplex" ? "float64x2" : "";
}

/// Whether any expression among some keys has a name in it.
bool has_name(const Json& keys, const std::string& name) {
  if (keys.is_structured()) {
    for (const auto& item : keys.items()) {
      if (item.key() != "code" && item.key() != "source" && has_name(item.value(), name))
        return true;
    }
  }
  const std::string text = ' ' + (keys.is_string() ? keys.get<std::string>() : "") + ' ';
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  for (auto at = text.find(name); at != text.npos; at = text.find(name, at + 1)) {
    if (!is_letter(text[at - 1]) && !is_letter(text[at + name.size()])) return true;
  }
  return false;
}

std::vector<std::string> as_expressions(const Json& list) {
  std::vector<std::string> all;
  for (const Json& each : list)
    all.push_back(each.is_string() ? each.get<std::string>() : dump(each));
  return all;
}

/// Cuts absolute paths to their last names, so that a package may be installed anywhere.
Json without_folders(Json keys, bool is_path = false) {
  if (keys.is_string() && is_path && Path(keys.get<std::string>()).is_absolute())
    return Path(keys.get<std::string>()).filename().string();
  if (!keys.is_structured()) return keys;
  for (const auto& item : keys.items()) {
    item.value() = without_folders(
        std::move(item.value()), is_path || item.key() == "source" || item.key() == "include_dirs");
  }
  return keys;
}

}  // namespace

bool is_name_of_seed(const std::string& name) {
  return name == "seed" || name.ends_with("_seed") || name.ends_with("Seed");
}

Space parse_given_space(Json document, const Path& folder) {
  if (!document.contains("name") && document.contains("kernel") && document["kernel"].is_object()) {
    const std::string entry = unqualified(plain_entry(document["kernel"]));
    document["name"] = language::is_identifier(entry) ? entry : "kernel";
  }
  const std::string file = fmt::format("<{}>", document.value("name", "space"));
  return parse_converted_space(document, file, folder, [&](const std::string& key) {
    return key.empty() ? file : file + ": " + key;
  });
}

DraftedSpace::DraftedSpace(Json keys, Path folder)
    : keys_(std::move(keys)),
      shapes_(take_key(keys_, "shapes", Json::object())),
      strides_(take_key(keys_, "strides", Json::object())),
      folder_(std::move(folder)),
      outputs_(take_key(keys_, "outputs", Json::array()).get<Names>()),
      inouts_(take_key(keys_, "inouts", Json::array()).get<Names>()) {
  read_signature();
  name_template_arguments();
  plain_text_ = as_text({});
  std::vector<std::string> arrays;
  for (const Slot& slot : form_.slots) {
    if (slot.is_array) arrays.push_back(slot.name);
  }
  Names named = outputs_;
  named.insert(inouts_.begin(), inouts_.end());
  if (named.empty())
    throw InputError(form_.title + ": `outputs` has to name what the kernel writes");
  for (const auto& [name, shape] : shapes_.items()) named.insert(name);
  for (const auto& [name, strides] : strides_.items()) named.insert(name);
  for (const std::string& name : named) {
    if (std::ranges::count(arrays, name) > 0) continue;
    throw InputError(fmt::format("{}: the kernel has no pointer named '{}'{}", form_.title, name,
                                 suggestion(name, arrays)));
  }
}

Json DraftedSpace::keys_with(const std::vector<std::string>& constraints) const {
  Json keys = keys_;
  for (const std::string& each : constraints) keys["constraints"].push_back(each);
  return keys;
}

DraftedSpace::KeysAsText DraftedSpace::as_text(const std::vector<std::string>& constraints) const {
  Json kept = keys_with(constraints);
  kept.erase("automatic");  // it changes the search, and no variant
  return {dump(without_folders(kept)), dump(kept)};
}

Bundle DraftedSpace::bundle_of(const Draft& draft) const {
  Json document = keys_with(draft.constraints);
  if (document.value("automatic", Json(false)) != false) {
    for (const std::string& name : draft.free_integers) document["varying"].push_back(name);
  }
  document["problems"] = Json::array({draft.problem});
  document["arguments"] = draft.arguments;
  return make_bundle_without_bindings(parse_given_space(std::move(document), folder_),
                                      signature_.plain_name());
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
  const Bundle bundle =
      make_bundle_without_bindings(parse_given_space(bare, folder_), unqualified(entry));
  const Root root = resolve_root(bundle.space, bundle.space.launch.source, {});
  const SourceIndex declared(*bundle.sources, root,
                             baseline_macros(keys_, defined_macros(bundle.space.options)));
  const Interface interface = read_interface(declared);
  const KernelSignature* found = interface.find_kernel(
      entry.empty() ? only_kernel(interface, *bundle.sources, root.main) : entry);
  if (found == nullptr) {
    std::vector<std::string> known;
    std::ranges::transform(interface.kernels, std::back_inserter(known), &KernelSignature::name);
    throw InputError(fmt::format("`entry` is '{}', and the source's kernels are: {}", entry,
                                 known.empty() ? "none" : join(known, ", ")));
  }
  signature_ = *found;
  for (const Variable& variable : interface.device_variables)
    symbols_.insert(unqualified(variable.name));
  if (entry.empty()) keys_["kernel"]["entry"] = signature_.name;
  form_.title = keys_["name"] = keys_.value("name", signature_.plain_name());

  for (const Variable& parameter : signature_.parameters) {
    const std::size_t index = form_.slots.size();
    std::string& type = types_.emplace_back(element_type_name(interface, parameter.type));
    const bool is_array = parameter.is_pointer || !parameter.extents.empty();
    if (!is_array && type.empty()) type = complex_type(parameter.type);
    const bool is_whole = !is_array && !type.empty() && !ElementType::parse(type).is_floating() &&
                          ElementType::parse(type).lanes == 1;
    form_.slots.push_back(
        {parameter.name.empty() ? fmt::format("argument{}", index) : parameter.name,
         is_array,
         index,
         {},
         outputs_.contains(parameter.name) || inouts_.contains(parameter.name),
         is_whole && !language::is_keyword(parameter.name),
         inouts_.contains(parameter.name)});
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

DraftedSpace::Names DraftedSpace::free_integers(const Call& call, const Learnt& learnt) const {
  double largest_size = 1 << 20;
  for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
    if (const Array* array = call.array(slot))
      largest_size = std::max(largest_size, static_cast<double>(array->bytes()));
  }
  Names free = learnt.no_sizes;
  for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
    const std::string& name = form_.slots[slot].name;
    const Value* number = form_.slots[slot].gives_problem ? call.number(slot) : nullptr;
    if (number && number->is_integer() &&
        (is_name_of_seed(name) || std::abs(number->as_double()) > largest_size) &&
        !learnt.sizes.contains(name) && !is_name_of_stride(name) &&
        !has_name(Json::array({keys_, shapes_, strides_}), name))
      free.insert(name);
  }
  return free;
}

/// The whole numbers that were passed, and the names that `shapes` adds.
Problem DraftedSpace::sizes_of(const Call& call, const Names& free) const {
  Problem sizes;
  for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
    const Slot& each = form_.slots[slot];
    if (!each.gives_problem) continue;
    const Value* number = call.number(slot);
    if (number == nullptr || number->is_real()) form_.refuse(slot, "has to be a whole number");
    if (!free.contains(each.name)) sizes.set(each.name, *number);
  }
  for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
    const Json stated = shapes_.value(form_.slots[slot].name, Json::array());
    const auto extents = stated.empty() || !call.array(slot)
                             ? std::nullopt
                             : folded(call.array(slot)->shape, stated.size());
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
  if (array == nullptr) return types_[slot].empty() ? "uint8" : types_[slot];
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

/// An array that has a stride of its own name takes none that has another's.
Problem DraftedSpace::possible_strides(std::size_t slot, const Problem& problem) const {
  Problem own;
  for (const auto& [name, value] : problem) {
    if (is_name_of_stride_of(name, form_.slots[slot].name)) own.set(name, value);
  }
  if (own.empty()) return problem;
  for (const Values::Entry& number : problem) {
    const auto has_it = [&](const Slot& each) {
      return each.is_array && is_name_of_stride_of(number.first, each.name);
    };
    if (std::ranges::none_of(form_.slots, has_it)) own.set(number.first, number.second);
  }
  return own;
}

StridedView DraftedSpace::view_of_array(std::size_t slot, const Array& array,
                                        Problem& problem) const {
  const std::string& name = form_.slots[slot].name;
  StridedView view{as_expressions(shapes_.value(name, Json::array())),
                   as_expressions(strides_.value(name, Json::array()))};
  for (std::size_t i = 0; !shapes_.contains(name) && i < array.shape.size(); ++i) {
    std::string extent;
    for (const auto& [size, value] : problem) {
      if (extent.empty() && value.is_integer() && value == array.shape[i] &&
          !is_name_of_stride(size) && !has_name(strides_, size) &&
          std::ranges::count(view.extents, size) == 0)
        extent = size;
    }
    if (extent.empty()) problem.set(extent = fmt::format("{}_dim{}", name, i), array.shape[i]);
    view.extents.push_back(std::move(extent));
  }
  try {
    if (!strides_.contains(name))
      view.strides = name_strides(array, view.extents, possible_strides(slot, problem));
    check_view(view, array, problem, form_.slots[slot].is_written);
  } catch (const InputError& error) {
    form_.refuse(slot, error.what());
  }
  return view;
}

std::optional<Json> DraftedSpace::shape_of(std::size_t slot, const Array& array,
                                           const Naming* earlier, Draft& draft) const {
  const std::string& name = form_.slots[slot].name;
  const bool is_written = form_.slots[slot].is_written;
  const Problem named = draft.problem;
  const bool has_strides = !array.strides.empty() || strides_.contains(name);
  const bool is_view = earlier ? earlier->views.contains(name) : has_strides;
  if (has_strides && !is_view) return std::nullopt;
  Json shape;
  if (is_view) {
    const StridedView& view = draft.naming.views[name] =
        earlier ? earlier->views.at(name) : view_of_array(slot, array, draft.problem);
    if (earlier && !take_view(view, array, is_written, draft.problem)) return std::nullopt;
    shape = Json::array({view.span()});
    if (is_written)
      std::ranges::copy(view.constraints(array), std::back_inserter(draft.constraints));
  } else if (shapes_.contains(name)) {
    shape = shapes_[name];
  } else {
    if (earlier && !(earlier->extents.contains(name) &&
                     take_extents(earlier->extents.at(name), array.shape, draft.problem)))
      return std::nullopt;
    shape = draft.naming.extents[name] =
        earlier ? earlier->extents.at(name) : named_extents(name, array.shape, draft.problem);
    if (shape.empty()) shape = Json::array({1});
  }
  for (const auto& [size, value] : draft.problem) {
    if (!named.find(size)) draft.unnamed_extents.insert(size);
  }
  return std::make_optional<Json>(std::move(shape));
}

DraftedSpace::Draft DraftedSpace::draft(const Call& call, const Learnt& learnt,
                                        const Names& read) const {
  for (const Naming& earlier : learnt.namings) {
    std::optional<Draft> made = draft_like(&earlier, call, learnt, read);
    if (made && made->naming == earlier) return *std::move(made);
  }
  return draft_like(nullptr, call, learnt, read).value();
}

std::optional<DraftedSpace::Draft> DraftedSpace::draft_like(const Naming* earlier, const Call& call,
                                                            const Learnt& learnt,
                                                            const Names& read) const {
  Draft made;
  made.free_integers = free_integers(call, learnt);
  made.problem = sizes_of(call, made.free_integers);
  Json& arguments = made.arguments;
  Hash kind;
  for (std::size_t slot = 0; slot < form_.slots.size(); ++slot) {
    const Slot& each = form_.slots[slot];
    Json argument{{"name", each.name}, {"type", type_of(slot, call, made.problem)}};
    if (const Array* array = call.array(slot)) {
      std::optional<Json> shape = shape_of(slot, *array, earlier, made);
      if (!shape) return std::nullopt;
      argument["shape"] = *std::move(shape);
    } else if (each.is_array) {
      argument["shape"] = Json::array({1});
      argument["when"] = false;
    }
    kind.add(dump(argument)).add(each.is_written);
    const bool is_free = made.free_integers.contains(each.name);
    if (is_free) kind.add("free");
    if (each.is_written) {
      // The gaps of a view have to stay as they were.
      const bool is_kept =
          each.is_updated || read.contains(each.name) || made.naming.views.contains(each.name);
      argument["role"] = is_kept ? "inout" : "out";
    } else if (const auto* lanes = std::get_if<std::vector<Value>>(&call.given[slot])) {
      for (const Value& lane : *lanes) argument["value"].push_back(number_json(lane));
    } else if (!each.is_array) {
      argument["value"] =
          each.gives_problem && !is_free ? Json(each.name) : number_json(*call.number(slot));
    }
    arguments.push_back(std::move(argument));
  }
  for (const auto& [name, symbol] : learnt.symbols) {
    arguments.push_back(
        Json{{"name", name}, {"symbol", true}, {"type", symbol.type}, {"shape", symbol.shape}});
    kind.add(dump(arguments.back()));
  }
  for (const auto& [name, value] : made.problem)
    kind.add(name).add(value.is_string() ? value.text() : "");
  const KeysAsText keys = made.constraints.empty() ? plain_text_ : as_text(made.constraints);
  made.kind = Hash(kind).add(keys.without_folders).hex();
  made.kind_with_folders = kind.add(keys.with_folders).hex();
  return made;
}

}  // namespace varitune
