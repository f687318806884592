// `Arguments` and `ReferenceArguments`.
#include <fmt/format.h>

#include <algorithm>

#include "core/data/element_type.hpp"
#include "core/support/text.hpp"
#include "tools/formats/t1/draft.hpp"

namespace varitune::t1 {
namespace {

/// A T1 element, as `repeat` of ours: CUDA has no `float8`, and `custom` is so many bytes.
struct Element {
  ElementType type;
  std::uint64_t repeat = 1;
  bool opaque = false;
};

Element custom_element(const Entry& argument) {
  const Entry size = argument.at("TypeSize");
  if (!size.number().is_integer() || size.number() < Value(1))
    size.refuse("expected a size in bytes");
  return {ElementType(), size.number().as_uint(), true};
}

Element element_of(const Entry& argument) {
  const Entry type = argument.at("Type");
  const std::string name = to_lower(trim(type.string()));
  if (name == "custom") return custom_element(argument);
  for (const auto& [stem, bytes] : {std::pair{"half", 2U}, {"float", 4U}, {"double", 8U}}) {
    if (name == stem) return {{NumberKind::ieee, bytes}};
    for (const std::uint32_t lanes : {2U, 3U, 4U, 8U, 16U}) {
      if (name != stem + std::to_string(lanes)) continue;
      if (lanes <= 4) return {{NumberKind::ieee, bytes, lanes}};
      return {{NumberKind::ieee, bytes}, lanes};
    }
  }
  return {ElementType::parse(type.word({"bool", "int8", "int16", "int32", "int64", "uint8",
                                        "uint16", "uint32", "uint64", "half", "float", "double"}))};
}

std::string_view fill_type(const Entry& argument) {
  const auto given = argument.find("FillType");
  return given ? given->word({"Constant", "Random", "Generator", "BinaryRaw"}) : "Constant";
}

Json random_fill(const Entry& argument, const Element& element, const Draft& draft) {
  Json fill;
  if (draft.dialect == Dialect::kernel_tuner && element.type.is_floating()) {
    fill["normal"] = {0, 1};
  } else {
    const Value bound = argument.at("FillValue").number();
    fill["uniform"] = {std::min(bound, Value(0)), std::max(bound, Value(0))};
  }
  if (const auto seed = argument.find("RandomSeed")) {
    if (!seed->number().is_integer()) seed->refuse("expected a whole number");
    const bool is_negative = seed->number() < Value(0);
    fill["seed"] = is_negative ? std::uint32_t(seed->number().as_int()) : seed->number().as_uint();
  }
  return fill;
}

Json fill_of(const Entry& argument, const Element& element, const Draft& draft) {
  const std::string_view kind = fill_type(argument);
  if (kind == "BinaryRaw") return {{"file", file_name(argument.at("DataSource"))}};
  if (element.opaque && (kind != "Constant" || argument.at("FillValue").number().as_bool())) {
    argument.refuse("a buffer of type 'custom' can be filled only with zeros or from a file");
  }
  if (kind == "Generator") return {{"expression", argument.at("DataSource").expression()}};
  if (kind == "Random") return random_fill(argument, element, draft);
  return {{"constant", argument.at("FillValue").number()}};
}

/// The number of T1 elements in a buffer.
std::string length_of(const Entry& argument, const Element& element, const Draft& draft) {
  if (!argument.find("Size") && fill_type(argument) == "BinaryRaw") {
    return fmt::format("file_shape({})[0] // {}", dump(file_name(argument.at("DataSource"))),
                       element.type.size() * element.repeat);
  }
  // A buffer serves every configuration, so here a parameter's name stands for all its values.
  Replacements lists;
  for (const auto& [name, values] : draft.value_lists) lists[name] = operand(values);
  const std::string text = replace_names(argument.at("Size").expression(), lists);
  return truncated(replace_names(text, draft.problem_size));
}

Json buffer(const Entry& argument, const Draft& draft) {
  const Element element = element_of(argument);
  const std::uint64_t size = element.type.size() * element.repeat;
  // In BAT's files it counts an element's lanes, not its bytes.
  if (const auto given = argument.find("TypeSize");
      given && !(given->number() == Value(size)) &&
      !(given->number() == Value(element.type.lanes * element.repeat))) {
    given->refuse(fmt::format("'{}' takes {}", argument.at("Type").string(), plural(size, "byte")));
  }
  Json shape = Json::array({as_json(length_of(argument, element, draft))});
  if (element.repeat > 1) shape.push_back(element.repeat);
  return {
      {"type", element.type.name()}, {"shape", shape}, {"fill", fill_of(argument, element, draft)}};
}

Json scalar(const Entry& argument) {
  const Element element = element_of(argument);
  if (element.opaque || element.repeat > 1) {
    argument.refuse(
        fmt::format("a scalar of type '{}' is not supported", argument.at("Type").string()));
  }
  if (const auto fill = argument.find("FillType")) fill->word({"Constant"});
  return {{"type", element.type.name()}, {"value", argument.at("FillValue").number()}};
}

bool is_written(const Entry& argument) {
  const auto access = argument.find("AccessType");
  return !access || access->word({"ReadOnly", "WriteOnly", "ReadWrite"}) != "ReadOnly";
}

void append(const std::string& name, const Json& body, const Entry& origin, Draft& draft) {
  Json& arguments = draft.space["arguments"];
  const std::string key = fmt::format("arguments[{}]", arguments.size());
  arguments.push_back({{"name", name}});
  arguments.back().update(body);
  draft.trace(key, origin);
  if (const auto size = origin.find("Size")) draft.trace(key + ".shape", *size);
}

void add_symbol(const Entry& argument, Json body, Draft& draft) {
  body.erase("role");
  body["symbol"] = true;
  append(argument.at("Name").string(), body, argument, draft);
}

/// Returns the position in the space of the argument that `Name` stands for.
std::size_t add_argument(const Entry& argument, Draft& draft) {
  draft.expect_keys(argument,
                    {"Name", "Type", "TypeSize", "MemoryType", "MemType", "Size", "AccessType",
                     "FillType", "FillValue", "DataSource", "RandomSeed", "Output"});
  const std::size_t position = draft.space["arguments"].size();
  const auto memory = argument.at("MemoryType").word({"Scalar", "Vector", "Symbol"});
  const bool is_buffer = memory == "Vector" || (memory == "Symbol" && argument.find("Size"));
  Json body = is_buffer ? buffer(argument, draft) : scalar(argument);
  if (memory == "Symbol") {
    add_symbol(argument, body, draft);
    return position;
  }
  // Never `out`: kernels add to a "WriteOnly" buffer, or leave some of its fill in place.
  if (is_buffer && is_written(argument)) body["role"] = "inout";

  const auto given = argument.find("Name");
  const bool has_name = given && language::is_identifier(given->string());
  const std::string name = has_name ? given->string() : fmt::format("argument_{}", position);
  const auto copy = argument.find("MemType");
  if (!copy || copy->word({"Constant", "Global"}) == "Global") {
    append(name, body, argument, draft);
    return position;
  }
  // Kernel Tuner copies the data to the symbol and passes it as well.
  if (is_buffer && fill_type(argument) == "Random") body["fill"].emplace("seed", position);
  append(name + "_argument", body, argument, draft);
  add_symbol(argument, body, draft);
  return position;
}

Json tolerance(const Entry& reference, const std::string& count, const Draft& draft) {
  const auto given = reference.find("ValidationThreshold");
  const double threshold = given ? given->number().as_double() : 1e-4;
  const auto named = reference.find("ValidationMethod");
  const std::string_view method =
      named ? named->word(
                  {"SideBySideComparison", "SideBySideRelativeComparison", "AbsoluteDifference"})
            : "SideBySideComparison";
  if (method == "SideBySideComparison") return {{"abs", threshold}};
  if (method == "SideBySideRelativeComparison") return {{"abs", 1e-4}, {"rel", threshold}};
  draft.note(*named, "the bound on the sum of the errors is shared equally among the elements");
  return {{"abs", fmt::format("{} / {}", Value(threshold).text(), operand(count))}};
}

void compare_target(const Entry& reference, const Entry& argument, std::size_t position,
                    Draft& draft) {
  Json& target = draft.space["arguments"][position];
  const std::string name = target["name"];
  if (!target.contains("shape") || target.contains("symbol")) {
    reference.refuse(fmt::format("its target '{}' is not a Vector", name));
  }
  if (target.contains("role") && !target.contains("compare")) {
    reference.refuse(fmt::format("'{}' already has a reference", name));
  }
  target["role"] = "inout";
  target.erase("compare");

  const Element element = element_of(argument);
  // As in KTT, integers must match exactly whatever the threshold.
  if (!element.type.is_floating()) return;
  std::string count = length_of(argument, element, draft);
  if (const auto lanes = element.type.lanes * element.repeat; lanes > 1) {
    count = fmt::format("{} * {}", operand(count), lanes);
  }
  target["tolerance"] = tolerance(reference, count, draft);
  draft.trace(fmt::format("arguments[{}].tolerance", position), reference);
}

void add_reference(const Entry& reference, const Entry& argument, std::size_t position,
                   Draft& draft) {
  compare_target(reference, argument, position, draft);
  const std::string name = draft.space["arguments"][position]["name"];
  const Json fill = fill_of(reference, element_of(argument), draft);
  const char* kind = fill.contains("file") ? "files" : "fills";
  draft.space["reference"][kind][name] = fill.value("file", fill);
  draft.trace(fmt::format("reference.{}.{}", kind, name), reference);
}

}  // namespace

void add_arguments(const Entry& kernel, Draft& draft) {
  draft.space["arguments"] = Json::array();
  draft.trace("arguments", kernel);
  std::map<std::string, std::pair<Entry, std::size_t>> by_name;
  for (const Entry& argument : kernel.items("Arguments")) {
    const std::size_t position = add_argument(argument, draft);
    if (const auto name = argument.find("Name"))
      by_name.try_emplace(name->string(), argument, position);
  }

  const std::vector<Entry> references = kernel.items("ReferenceArguments");
  if (references.empty()) {
    const auto is_output = [](const Json& argument) { return argument.contains("role"); };
    if (std::ranges::none_of(draft.space["arguments"], is_output)) {
      kernel.refuse(
          "there are no ReferenceArguments, and no Vector that the kernel may write, so no variant "
          "could be checked");
    }
    draft.space["reference"] = {{"parameters", Json::object()}};  // the baseline
    return;
  }
  for (Json& argument : draft.space["arguments"]) {
    if (argument.contains("role")) argument["compare"] = "none";
  }
  draft.trace("reference", kernel.at("ReferenceArguments"));
  for (const Entry& reference : references) {
    draft.expect_keys(reference, {"Name", "TargetName", "FillType", "FillValue", "DataSource",
                                  "RandomSeed", "ValidationMethod", "ValidationThreshold"});
    const Entry target = reference.at("TargetName");
    const auto found = by_name.find(target.string());
    if (found == by_name.end())
      target.refuse(fmt::format("no argument is named '{}'", target.string()));
    add_reference(reference, found->second.first, found->second.second, draft);
  }
}

}  // namespace varitune::t1
