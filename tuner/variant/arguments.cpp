#include <fmt/format.h>

#include <algorithm>

#include "support/match.hpp"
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

/// Gives `made` a scalar's type and bytes. `given` is a spec::Scalar or a spec::Operand.
void set_scalar(Argument& made, const Space& space, const auto& given, const Scope& scope,
                const std::string& place) {
  const ElementType type = evaluate_type(given.type, scope, place);
  made.kind = arg::Scalar{type};
  made.tuned = is_tuned(space, given.type, given.value);
  made.value.resize(type.size());
  if (!made.present) return;
  std::vector<Value> lanes;
  for (const Expression& expression : given.value) {
    for (Value& lane : expression.evaluate_list(scope)) lanes.push_back(std::move(lane));
  }
  if (lanes.size() != 1 && lanes.size() != type.lanes) {
    throw InputError(fmt::format("{}: '{}' is a {}, but has {} values", place, made.name,
                                 type.name(), lanes.size()));
  }
  at_place(fmt::format("{}: the value of '{}'", place, made.name), [&] {
    for (std::size_t lane = 0; lane < type.lanes; ++lane) {
      type.encode(lanes[lane % lanes.size()], &made.value[lane * type.scalar_bytes]);
    }
  });
}

void align(Bytes& bytes, std::size_t alignment) {
  bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
}

Argument evaluate_field(const Space& space, const spec::Operand& field, const Scope& scope,
                        bool present) {
  if (!field.type.empty()) return evaluate_operand(space, field, scope, present);
  const std::size_t position = argument_position(space, field.name, field.place);
  if (space.arguments[position].as<spec::Scalar>()) {
    return evaluate_argument(space, position, scope, present);
  }
  Argument pointer = declared_argument(space, position);  // its shape may need what is absent
  if (present) pointer.pointers = {{0, position}};
  return pointer;
}

/// Lays the fields out as C does.
void set_fields(Argument& made, const Space& space, const spec::Struct& given, const Scope& scope) {
  std::size_t strictest = 1;
  arg::Struct layout;
  for (std::size_t position = 0; position < given.fields.size(); ++position) {
    const Argument field = evaluate_field(space, given.fields[position], scope, made.present);
    const auto* scalar = field.as<arg::Scalar>();
    const std::size_t alignment = scalar ? scalar->type.alignment() : sizeof(std::uint64_t);
    strictest = std::max(strictest, alignment);
    align(made.value, alignment);
    if (scalar) layout.scalars.push_back({position, made.value.size(), scalar->type});
    for (const auto [offset, target] : field.pointers) {
      made.pointers.push_back({made.value.size() + offset, target});
    }
    made.value.insert(made.value.end(), field.value.begin(), field.value.end());
    made.tuned |= field.tuned;
  }
  align(made.value, strictest);
  made.kind = std::move(layout);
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

Argument declared_argument(const Space& space, std::size_t position) {
  const spec::Argument& given = space.arguments[position];
  Argument made{.name = given.name, .present = false, .symbol = given.symbol};
  const auto as_handle = [&](auto kind) {
    made.kind = kind;
    made.value.resize(sizeof(std::uint64_t));
  };
  match(
      given.kind, [&](const spec::Scalar&) { made.kind = arg::Scalar{}; },
      [&](const spec::Struct&) { made.kind = arg::Struct{}; },
      [&](const spec::Buffer& buffer) { as_handle(arg::Buffer{.role = buffer.role}); },
      [&](const spec::Texture& texture) {
        as_handle(
            arg::Texture{argument_position(space, texture.buffer, given.place), texture.style});
      });
  return made;
}

Argument evaluate_argument(const Space& space, std::size_t position, const Scope& scope,
                           bool present) {
  const spec::Argument& given = space.arguments[position];
  Argument made = declared_argument(space, position);
  made.present = present;
  match(
      given.kind,
      [&](const spec::Scalar& scalar) { set_scalar(made, space, scalar, scope, given.place); },
      [&](const spec::Struct& fields) { set_fields(made, space, fields, scope); },
      [&](const spec::Buffer& buffer) {
        if (!present) return;
        const ElementType type = evaluate_type(buffer.type, scope, given.place);
        Shape shape = evaluate_shape(buffer.shape, scope);
        made.kind = arg::Buffer{type, shape, buffer.role};
        made.pointers = {{0, position}};
        shape.push_back(type.size());
        at_place(given.place, [&] { return element_count(shape); });  // so bytes() cannot wrap
      },
      [&](const spec::Texture&) {
        if (present) made.pointers = {{0, position}};
      });
  return made;
}

Argument evaluate_operand(const Space& space, const spec::Operand& operand, const Scope& scope,
                          bool present) {
  const bool unnamed = operand.name.empty() && !operand.value.empty();
  Argument scalar{.name = unnamed ? operand.value[0].text() : operand.name, .present = present};
  set_scalar(scalar, space, operand, scope, operand.place);
  return scalar;
}

}  // namespace varitune
