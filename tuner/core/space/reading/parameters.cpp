// Parameters and defines, which may name each other.
#include <fmt/format.h>

#include <algorithm>

#include "core/space/limits.hpp"
#include "core/space/reading/parts.hpp"

namespace varitune::reading {
namespace {

std::vector<Field> members_of(const Field& root, std::string_view key, std::size_t most) {
  const std::optional<Field> object = root.find(key);
  return object ? object->members(most) : std::vector<Field>{};
}

std::variant<std::vector<Value>, Expression> read_values(const Field& field) {
  if (field.is_string()) return field.expression();
  std::vector<Value> values;
  for (const Field& each : field.one_or_more()) values.push_back(each.value());
  return values;
}

spec::Parameter read_parameter(const Field& field) {
  spec::Parameter parameter{.name = field.key(), .place = field.place()};
  if (!field.is_object()) {
    parameter.values = read_values(field);
    return parameter;
  }
  field.allow(keys_of("parameter"));
  parameter.values = read_values(field.at("values"));
  if (const auto when = field.find("when")) parameter.when = when->expression();
  if (const auto define = field.find("define")) parameter.define = define->boolean();
  return parameter;
}

/// Orders the defines, and refuses cycles, also those that go through a parameter's `when`.
std::vector<spec::Define> in_dependency_order(const std::vector<spec::Define>& defines,
                                              const Space& space) {
  std::vector<Dependent> all;
  const auto add = [&](const std::string& name, const Expression& expression) {
    all.push_back({name, expression.place(), expression.names()});
    std::erase_if(all.back().reads, [&](const auto& read) { return space.is_problem_value(read); });
  };
  for (const spec::Define& define : defines) add(define.name, define.value);
  for (const spec::Parameter& parameter : space.parameters) {
    if (parameter.when) add(parameter.name, *parameter.when);
  }
  std::vector<spec::Define> ordered;
  for (const std::size_t i : dependency_order(all)) {
    if (i < defines.size()) ordered.push_back(defines[i]);
  }
  return ordered;
}

void read_defines(const Field& root, Names& names, Space& space) {
  std::vector<spec::Define> defines;
  for (const Field& field : members_of(root, "defines", limits::entries)) {
    check_name(field);
    if (names.knows(field.key()) && names.is_tuned(field.key())) {
      field.fail(fmt::format("'{}' is a parameter already", field.key()));
    }
    names.add(field.key(), false);
    defines.push_back({field.key(), field.expression()});
  }
  for (const spec::Define& define : defines) names.check(define.value);
  space.defines = in_dependency_order(defines, space);
  for (const spec::Define& define : space.defines) {
    if (space.is_problem_value(define.name)) continue;
    const std::vector<std::string>& read = define.value.names();
    names.add(define.name, std::any_of(read.begin(), read.end(),
                                       [&](const auto& name) { return names.is_tuned(name); }));
  }
}

}  // namespace

Value read_parameter_value(const Field& field, const spec::Parameter& parameter,
                           const Space& space) {
  if (!field.is_string()) return field.value();
  const std::vector<Value> values = parameter.list(space.scope(space.problems.front(), {}));
  const bool strings =
      std::any_of(values.begin(), values.end(), [](const Value& each) { return each.is_string(); });
  Value value = strings ? field.value() : constant(field);
  check_value(value, field.place());
  return value;
}

Names read_parameters(const Field& root, Space& space) {
  Names names;
  for (const auto& entry : space.problems.front()) names.add(entry.first, false);
  const std::vector<Field> fields = members_of(root, "parameters", limits::parameters);
  for (const Field& field : fields) {
    check_name(field);
    if (names.knows(field.key())) {
      field.fail(fmt::format("'{}' is a problem value already", field.key()));
    }
    names.add(field.key(), true);
    space.parameters.push_back(read_parameter(field));
  }
  read_defines(root, names, space);

  const Names for_values = names.untuned("a parameter's values cannot: use a constraint");
  for (std::size_t i = 0; i < fields.size(); ++i) {
    spec::Parameter& parameter = space.parameters[i];
    if (const auto* values = std::get_if<Expression>(&parameter.values)) for_values.check(*values);
    if (parameter.when) names.check(*parameter.when);
    if (const auto given = fields[i].is_object() ? fields[i].find("default") : std::nullopt) {
      parameter.default_value = read_parameter_value(*given, parameter, space);
    }
  }
  return names;
}

}  // namespace varitune::reading
