#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "core/space/limits.hpp"
#include "core/support/match.hpp"
#include "core/variant/evaluate.hpp"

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
                const std::string& place, std::uint32_t count = 1) {
  ElementType type = evaluate_type(given.type, scope, place);
  type.lanes *= count;
  made.kind = arg::Scalar{type};
  made.tuned = is_tuned(space, given.type, given.value);
  made.value.resize(type.size());
  if (!made.present) return;
  std::vector<Value> lanes;
  for (const Expression& expression : given.value) {
    for (Value& lane : expression.evaluate_list(scope)) lanes.push_back(std::move(lane));
  }
  if (lanes.size() != 1 && lanes.size() != type.lanes) {
    throw InputError(fmt::format("{}: '{}' is {} {}, but has {} values", place, made.name,
                                 count == 1 ? "a" : "an array of " + std::to_string(count),
                                 evaluate_type(given.type, scope, place).name(), lanes.size()));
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
  if (field.count) {
    const std::uint64_t count = field.count->evaluate_size(scope);
    if (count < 1 || count > limits::array_field_values) {
      throw InputError(fmt::format("{}: an array has from 1 to {} elements, and not {}",
                                   field.place, limits::array_field_values, count));
    }
    Argument array{.name = field.name, .present = present};
    set_scalar(array, space, field, scope, field.place, count);
    array.tuned |= space.depends_on_parameters(*field.count);
    return array;
  }
  if (!field.type.empty()) return evaluate_operand(space, field, scope, present);
  const std::size_t position = argument_position(space, field.name, field.place);
  if (space.arguments[position].as<spec::Scalar>()) {
    return evaluate_argument(space, position, scope, present);
  }
  Argument pointer = declared_argument(space, position);  // its shape may need what is absent
  pointer.tuned = false;
  if (present) pointer.pointers = {{0, position}};
  return pointer;
}

/// Appends a member to a struct, as C does.
void append_member(Argument& whole, const Argument& member, std::size_t alignment) {
  align(whole.value, alignment);
  const std::size_t start = whole.value.size();
  if (const auto* inner = member.as<arg::Struct>()) {
    for (const auto& [position, offset, type] : inner->scalars)
      std::get<arg::Struct>(whole.kind).scalars.push_back({position, start + offset, type});
  }
  for (const auto [offset, target] : member.pointers)
    whole.pointers.push_back({start + offset, target});
  whole.value.insert(whole.value.end(), member.value.begin(), member.value.end());
  whole.tuned |= member.tuned;
}

void set_fields(Argument& made, const Space& space, const spec::Struct& given, const Scope& scope) {
  struct Open {
    Argument whole{.kind = arg::Struct{}};
    std::size_t alignment = 1;
  };
  std::vector<Open> open(1);  // the outermost struct first
  const auto append = [&](const Argument& member, std::size_t alignment) {
    append_member(open.back().whole, member, alignment);
    open.back().alignment = std::max(open.back().alignment, alignment);
  };
  const auto close = [&] {
    Open closed = std::move(open.back());
    open.pop_back();
    align(closed.whole.value, closed.alignment);
    return closed;
  };
  for (std::size_t position = 0; position < given.fields.size(); ++position) {
    const spec::Operand& listed = given.fields[position];
    open.resize(open.size() + listed.opens);
    Argument field = evaluate_field(space, listed, scope, made.present);
    std::size_t alignment = sizeof(std::uint64_t);
    if (const auto* scalar = field.as<arg::Scalar>()) {
      alignment = (listed.count ? evaluate_type(listed.type, scope, listed.place) : scalar->type)
                      .alignment();
      field.kind = arg::Struct{{{position, 0, scalar->type}}};
    }
    append(field, alignment);
    for (int i = 0; i < listed.closes; ++i) {
      const Open inner = close();
      append(inner.whole, inner.alignment);
    }
  }
  append_member(made, close().whole, 1);
}

void set_tensor_map(Argument& made, const Space& space, const spec::TensorMap& given,
                    const Scope& scope, const std::string& place) {
  const std::size_t source = made.as<arg::TensorMap>()->source;
  const std::optional<Expression>& when = space.arguments[source].when;
  made.present &= !when || when->holds(scope);
  if (!made.present) return;
  const arg::Buffer buffer = evaluate_argument(space, source, scope, true).buffer();
  const Shape box = evaluate_shape(given.box, scope);
  if (box.size() != buffer.shape.size() || box.empty() ||
      box.size() > TensorMapRequest::most_dimensions) {
    throw InputError(
        fmt::format("{}: the box is {} and '{}' is {}, but both need the same 1 to 5 dimensions",
                    place, to_string(box), given.buffer, to_string(buffer.shape)));
  }
  TensorMapRequest request{.rank = box.size(),
                           .swizzle = given.swizzle ? given.swizzle->evaluate_size(scope) : 0,
                           .type = buffer.type,
                           .fills_with_nan = given.fills_with_nan};
  std::ranges::copy(buffer.shape, request.shape.begin());
  std::ranges::copy(box, request.box.begin());
  std::ranges::copy(std::bit_cast<EncodedTensorMap>(request), made.value.begin());
  made.pointers = {{offsetof(TensorMapRequest, address), source}};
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
      },
      [&](const spec::TensorMap& map) {
        made.kind = arg::TensorMap{argument_position(space, map.buffer, given.place)};
        made.value.resize(sizeof(EncodedTensorMap));
        made.tuned = true;
      },
      [&](const spec::PointerList& list) {
        arg::PointerList positions;
        for (const std::string& name : list.buffers)
          positions.buffers.push_back(argument_position(space, name, given.place));
        as_handle(positions);
        made.tuned = true;
      });
  return made;
}

Argument evaluate_argument(const Space& space, std::size_t position, const Scope& scope,
                           bool present) {
  const spec::Argument& given = space.arguments[position];
  Argument made = declared_argument(space, position);
  made.present = present;
  const auto point_to_itself = [&] {
    if (present) made.pointers = {{0, position}};
  };
  match(
      given.kind,
      [&](const spec::Scalar& scalar) { set_scalar(made, space, scalar, scope, given.place); },
      [&](const spec::Struct& fields) { set_fields(made, space, fields, scope); },
      [&](const spec::Buffer& buffer) {
        if (!present) return;
        const ElementType type = evaluate_type(buffer.type, scope, given.place);
        Shape shape = evaluate_shape(buffer.shape, scope);
        made.kind = arg::Buffer{type, shape, buffer.role};
        point_to_itself();
        shape.push_back(type.size());
        at_place(given.place, [&] { return element_count(shape); });  // so bytes() cannot wrap
      },
      [&](const spec::Texture&) { point_to_itself(); },
      [&](const spec::TensorMap& map) { set_tensor_map(made, space, map, scope, given.place); },
      [&](const spec::PointerList&) { point_to_itself(); });
  return made;
}

Argument evaluate_operand(const Space& space, const spec::Operand& operand, const Scope& scope,
                          bool present) {
  const bool unnamed = operand.name.empty() && !operand.value.empty();
  Argument scalar{.name = unnamed ? operand.value[0].text() : operand.name, .present = present};
  set_scalar(scalar, space, operand, scope, operand.place);
  return scalar;
}

std::vector<FreeScalar> free_scalars(const Space& space, const Variant& variant) {
  std::vector<FreeScalar> all = callers_scalars(space, variant);
  std::erase_if(all, [](const FreeScalar& scalar) { return !scalar.is_free; });
  return all;
}

std::vector<FreeScalar> callers_scalars(const Space& space, const Variant& variant) {
  std::vector<FreeScalar> all;
  const auto is_decided = [&](const Expression& value) {
    return space.depends_on_parameters(value) || !space.problem_values_read(value).empty();
  };
  for (std::size_t index = 0; index < space.arguments.size(); ++index) {
    const spec::Argument& given = space.arguments[index];
    const Argument& made = variant.arguments[index];
    if (made.tuned || !variant.reaches(index)) continue;
    const auto add = [&](const std::string& name, std::span<const Expression> value,
                         std::size_t offset, ElementType type) {
      const bool is_free = std::ranges::none_of(value, is_decided);
      for (std::size_t lane = 0; lane < type.lanes; ++lane) {
        all.push_back({type.lanes == 1 ? name : fmt::format("{}[{}]", name, lane), index,
                       offset + lane * type.scalar_bytes, type.scalar(), is_free});
      }
    };
    if (const auto* scalar = made.as<arg::Scalar>())
      add(given.name, given.as<spec::Scalar>()->value, 0, scalar->type);
    if (!made.as<arg::Struct>()) continue;
    for (const auto& [position, offset, type] : made.as<arg::Struct>()->scalars) {
      const spec::Operand& field = given.fields()[position];
      const auto named = field.type.empty() ? space.find_argument(field.name) : std::nullopt;
      const bool is_unique = !field.name.empty() && std::ranges::count(given.fields(), field.name,
                                                                       &spec::Operand::name) == 1;
      add(given.name + '.' + (is_unique ? field.name : std::to_string(position)),
          named ? space.arguments[*named].as<spec::Scalar>()->value : field.value, offset, type);
    }
  }
  return all;
}

}  // namespace varitune
