#include "core/space/reading/parts.hpp"

#include <fmt/format.h>

#include <varitune/error.hpp>

#include "core/space/limits.hpp"
#include "core/support/text.hpp"

namespace varitune::reading {
namespace {

const spec::Argument& find_passed(const Field& name, const Space& space) {
  if (!name.is_string()) name.expected("an argument's name, or a 'type' and a 'value'");
  const spec::Argument& argument = space.arguments[find_argument(name, name.string(), space)];
  if (argument.symbol)
    name.fail(fmt::format("'{}' is a symbol, which is not passed", argument.name));
  return argument;
}

class StructReader {
 public:
  StructReader(const Names& names, std::string name, Space& space)
      : names_(names), name_(std::move(name)), space_(space) {}

  /// `prefix` keeps the names of nested fields apart.
  void read(const Field& list, const std::string& prefix, const std::string& path) {
    const std::vector<Field> items = list.elements(limits::entries);
    if (items.empty()) list.fail("the list is empty");
    for (std::size_t i = 0; i < items.size(); ++i) {
      spec::Operand field{.place = items[i].place(), .path = fmt::format("{}/fields/{}", path, i)};
      if (items[i].is_object()) {
        read_object(items[i], prefix, std::move(field));
      } else {
        field.name = read_name(items[i]);
        fields.push_back(std::move(field));
      }
    }
  }

  std::vector<spec::Operand> fields;

 private:
  std::string read_name(const Field& item) const {
    const spec::Argument& named = find_passed(item, space_);
    if (named.as<spec::Struct>()) {
      item.fail(fmt::format(R"('{}' is a struct: write it in place, as {{"name", "fields"}})",
                            named.name));
    }
    if (named.as<spec::TensorMap>())
      item.fail(fmt::format("'{}' is a tensor map, which has to be passed by itself", named.name));
    return named.name;
  }

  void read_object(const Field& item, const std::string& prefix, spec::Operand field) {
    item.allow(keys_of_any({"scalar_field", "struct_field", "list_field"}));
    if (const auto name = item.find("name")) field.name = prefix + name->string();
    if (const auto inner = item.find("fields")) {
      item.allow(keys_of("struct_field"));
      const std::size_t first = fields.size();
      read(*inner, field.name.empty() ? prefix : field.name + '_', field.path);
      ++fields[first].opens;
      ++fields.back().closes;
      return;
    }
    if (const auto pointers = item.find("pointers")) {
      item.allow(keys_of("list_field"));
      spec::PointerList list = read_pointer_list(*pointers, space_);
      list.is_field = true;
      field.name = name_ + field.path;
      space_.arguments.push_back({field.name, field.place, std::move(list)});
    } else if (item.find("count")) {
      field.count = names_.optional(item, "count");
      field.type = names_.word(item.at("type"));
      fixed_type(item.at("type"));
      field.value = names_.expressions(item.at("value"), limits::array_field_values);
    } else {
      read_scalar(item, names_, field.type, field.value);
    }
    fields.push_back(std::move(field));
  }

  const Names& names_;
  const std::string name_;
  Space& space_;
};

}  // namespace

std::optional<ElementType> fixed_type(const Field& field) {
  if (!placeholders(field.string()).empty()) return std::nullopt;
  try {
    return ElementType::parse(field.string());
  } catch (const InputError& error) {
    field.fail(error.what());
  }
}

void read_scalar(const Field& field, const Names& names, std::string& type,
                 std::vector<Expression>& value) {
  constexpr std::size_t most_lanes = 16;
  type = names.word(field.at("type"));
  value = names.expressions(field.at("value"), most_lanes);
  const std::optional<ElementType> fixed = fixed_type(field.at("type"));
  if (fixed && value.size() != 1 && value.size() != fixed->lanes) {
    field.at("value").fail(fmt::format("{} has {}, but there are {} values", type,
                                       plural(fixed->lanes, "lane"), value.size()));
  }
}

const spec::Argument& find_buffer(const Field& name, std::string_view need, const Space& space) {
  const spec::Argument& buffer = space.arguments[find_argument(name, name.string(), space)];
  if (!buffer.as<spec::Buffer>() || buffer.symbol)
    name.fail(fmt::format("{} a buffer, and '{}' is not one", need, buffer.name));
  return buffer;
}

spec::PointerList read_pointer_list(const Field& list, const Space& space) {
  spec::PointerList made;
  for (const Field& name : list.elements(limits::entries))
    made.buffers.push_back(find_buffer(name, "a list's pointer leads to", space).name);
  if (made.buffers.empty()) list.fail("the list is empty");
  return made;
}

void read_struct(const Field& list, const Names& names, std::size_t argument, Space& space) {
  StructReader reader(names, space.arguments[argument].name, space);
  reader.read(list, "", "");
  space.arguments[argument].kind = spec::Struct{std::move(reader.fields)};
}

std::vector<spec::Operand> read_operands(const Field& list, const Names& names, const Space& space,
                                         bool generator) {
  std::vector<spec::Operand> operands;
  for (const Field& field : list.elements(limits::entries)) {
    spec::Operand& operand = operands.emplace_back(spec::Operand{.place = field.place()});
    if (field.is_object()) {
      field.allow(keys_of("operand"));
      if (const auto name = field.find("name")) operand.name = name->string();
      read_scalar(field, names, operand.type, operand.value);
    } else {
      const bool is_seed = generator && field.is_string() && field.string() == "seed";
      operand.name = is_seed ? "seed" : find_passed(field, space).name;
    }
  }
  return operands;
}

}  // namespace varitune::reading
