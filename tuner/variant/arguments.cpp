#include <fmt/core.h>

#include <algorithm>

#include "variant/evaluate.hpp"

namespace varitune {
namespace {

ElementType evaluate_type(const std::string& type, const Scope& scope, const std::string& place) {
  const std::string name = substitute(type, scope, place);
  return at_place(place, [&] { return ElementType::parse(name); });
}

bool is_tuned(const Space& space, const std::string& type, std::span<const Expression> value) {
  const auto tuned = [&](const Expression& e) { return space.depends_on_parameters(e); };
  return std::ranges::any_of(value, tuned) ||
         std::ranges::any_of(placeholders(type), [&](const std::string& name) {
           return tuned({name, space.file});
         });
}

void set_value(Argument& scalar, std::span<const Expression> value, const Scope& scope,
               const std::string& place) {
  scalar.value.resize(scalar.type.size());
  if (!scalar.present) return;
  std::vector<Value> lanes;
  for (const Expression& expression : value) {
    for (Value& lane : expression.evaluate_list(scope)) lanes.push_back(std::move(lane));
  }
  if (lanes.size() != 1 && lanes.size() != scalar.type.lanes) {
    throw InputError(fmt::format("{}: '{}' is a {}, but has {} values", place, scalar.name,
                                 scalar.type.name(), lanes.size()));
  }
  for (std::size_t lane = 0; lane < scalar.type.lanes; ++lane) {
    try {
      scalar.type.encode(lanes[lane % lanes.size()],
                         &scalar.value[lane * scalar.type.scalar_bytes]);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: the value of '{}': {}", place, scalar.name, error.what()));
    }
  }
}

Argument make_operand(const Space& space, const spec::Operand& operand, const Scope& scope,
                      bool present) {
  Argument scalar;
  scalar.name =
      operand.name.empty() && !operand.value.empty() ? operand.value[0].text() : operand.name;
  scalar.present = present;
  scalar.tuned = is_tuned(space, operand.type, operand.value);
  scalar.type = evaluate_type(operand.type, scope, operand.place);
  set_value(scalar, operand.value, scope, operand.place);
  return scalar;
}

/// Lays the fields out as C does.
void set_fields(Argument& structure, const Space& space, const spec::Argument& argument,
                const Scope& scope) {
  std::size_t strictest = 1;
  const auto align = [&](std::size_t alignment) {
    strictest = std::max(strictest, alignment);
    structure.value.resize((structure.value.size() + alignment - 1) / alignment * alignment);
  };
  const auto append = [&](const Argument& scalar) {
    align(scalar.type.alignment());
    structure.value.insert(structure.value.end(), scalar.value.begin(), scalar.value.end());
    structure.tuned |= scalar.tuned;
  };
  for (const spec::Operand& field : argument.fields) {
    if (!field.type.empty()) {
      append(make_operand(space, field, scope, structure.present));
      continue;
    }
    const std::size_t position = argument_position(space, field.name, field.place);
    const spec::Argument& target = space.arguments[position];
    if (target.kind == ArgumentKind::scalar) {
      append(evaluate_argument(space, target, scope, structure.present));
      continue;
    }
    align(sizeof(std::uint64_t));
    if (structure.present) structure.pointers.push_back({structure.value.size(), position});
    structure.value.resize(structure.value.size() + sizeof(std::uint64_t));
  }
  align(strictest);
}

void set_shape(Argument& buffer, const spec::Argument& argument, const Scope& scope) {
  buffer.shape = evaluate_shape(argument.shape, scope);
  Shape in_bytes = buffer.shape;
  in_bytes.push_back(buffer.type.size());
  at_place(argument.place, [&] { return element_count(in_bytes); });  // so bytes() cannot wrap
}

}  // namespace

Shape evaluate_shape(std::span<const Expression> extents, const Scope& scope) {
  Shape shape;
  for (const Expression& extent : extents) {
    for (const Value& value : extent.evaluate_list(scope)) {
      try {
        shape.push_back(value.as_uint());
      } catch (const InputError&) {
        throw InputError(fmt::format("{}: '{}' gives {}, but a size is a whole number of 0 or more",
                                     extent.place(), extent.text(), value.text()));
      }
    }
  }
  return shape;
}

std::size_t argument_position(const Space& space, const std::string& name,
                              const std::string& place) {
  if (const auto position = space.find_argument(name)) return *position;
  throw InputError(fmt::format("{}: there is no argument named '{}'", place, name));
}

Argument declared_argument(const spec::Argument& argument) {
  Argument declared;
  declared.name = argument.name;
  declared.kind = argument.kind;
  declared.present = false;
  declared.symbol = argument.symbol;
  declared.role = argument.role;
  return declared;
}

Argument evaluate_argument(const Space& space, const spec::Argument& argument, const Scope& scope,
                           bool present) {
  Argument made = declared_argument(argument);
  made.present = present;
  switch (argument.kind) {
    case ArgumentKind::scalar:
      made.type = evaluate_type(argument.type, scope, argument.place);
      made.tuned = is_tuned(space, argument.type, argument.value);
      set_value(made, argument.value, scope, argument.place);
      break;
    case ArgumentKind::structure: set_fields(made, space, argument, scope); break;
    case ArgumentKind::buffer:
      if (!present) break;
      made.type = evaluate_type(argument.type, scope, argument.place);
      set_shape(made, argument, scope);
      break;
    case ArgumentKind::texture:
      made.source = argument_position(space, argument.texture, argument.place);
      made.style = argument.style;
      if (!present) break;
      made.type =
          evaluate_type(argument.type.empty() ? space.arguments[made.source].type : argument.type,
                        scope, argument.place);
      break;
  }
  return made;
}

Argument evaluate_operand(const Space& space, const spec::Operand& operand, const Scope& scope) {
  return make_operand(space, operand, scope, true);
}

}  // namespace varitune
