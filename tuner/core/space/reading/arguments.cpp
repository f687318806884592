#include <fmt/format.h>

#include <algorithm>

#include <varitune/error.hpp>

#include "core/data/element_type.hpp"
#include "core/space/limits.hpp"
#include "core/space/reading/parts.hpp"
#include "core/support/match.hpp"
#include "core/support/text.hpp"

namespace varitune::reading {
namespace {

constexpr std::size_t most_extents = 32;

void read_buffer(const Field& field, const Names& names, bool symbol, spec::Buffer& buffer) {
  if (const auto role = field.find("role")) {
    buffer.role = static_cast<Role>(role->choice({"in", "out", "inout", "scratch"}));
    if (symbol && buffer.role != Role::in) role->fail("a symbol's role can only be 'in'");
  }
  const Names allowed = buffer.role == Role::scratch
                            ? names
                            : names.untuned("only a scratch buffer's type and shape may");
  buffer.type = allowed.word(field.at("type"));
  fixed_type(field.at("type"));
  buffer.shape = allowed.expressions(field.at("shape"), most_extents);
}

TextureStyle read_style(const Field& field) {
  using Style = TextureStyle;
  Style style;
  if (field.find("surface")) return {.layout = Style::Layout::surface};
  if (const auto key = field.find("layout")) {
    style.layout = static_cast<Style::Layout>(key->choice({"linear", "pitched", "array"}));
  }
  if (const auto key = field.find("address")) {
    style.address = static_cast<Style::Address>(key->choice({"clamp", "border", "wrap", "mirror"}));
  }
  if (const auto key = field.find("filter")) {
    style.filter = static_cast<Style::Filter>(key->choice({"point", "linear"}));
  }
  // With other coordinates, CUDA silently clamps instead.
  style.normalized =
      style.address == Style::Address::wrap || style.address == Style::Address::mirror;
  if (const auto key = field.find("normalized")) {
    if (style.normalized && !key->boolean()) key->fail("wrap and mirror need it to be true");
    style.normalized = key->boolean();
  }
  return style;
}

void read_tensor_map(const Field& field, const Names& names, spec::TensorMap& map) {
  constexpr std::size_t most_dimensions = 5;
  map.box = names.expressions(field.at("box"), most_dimensions);
  map.swizzle = names.optional(field, "swizzle");
  if (const auto key = field.find("out_of_bounds"))
    map.fills_with_nan = key->choice({"zero", "nan"}) == 1;
}

using AnyKind = decltype(spec::Argument::kind);

AnyKind read_kind(const Field& field) {
  const Keys all = keys_of_any(
      {"scalar", "struct", "buffer", "texture", "surface", "tensor_map", "pointer_list"});
  field.allow(all);
  struct Sign {
    const char *key, *object;
    AnyKind kind;
  };
  for (const Sign& sign : {Sign{"texture", "texture", spec::Texture{}},
                           {"surface", "surface", spec::Texture{}},
                           {"tensor_map", "tensor_map", spec::TensorMap{}},
                           {"pointers", "pointer_list", spec::PointerList{}},
                           {"fields", "struct", spec::Struct{}},
                           {"shape", "buffer", spec::Buffer{}},
                           {"value", "scalar", spec::Scalar{}}}) {
    if (!field.find(sign.key)) continue;
    const Keys& keys = keys_of(sign.object);
    std::string noun = sign.object;
    std::ranges::replace(noun, '_', ' ');
    for (const Field& member : field.members()) {
      if (std::find(keys.begin(), keys.end(), member.key()) != keys.end()) continue;
      member.fail(fmt::format("an argument with '{}' is a {}, which has no '{}'", sign.key, noun,
                              member.key()));
    }
    return sign.kind;
  }
  field.fail(
      "an argument needs one of 'value', 'shape', 'fields', 'texture', 'surface', "
      "'tensor_map' and 'pointers'");
}

/// All that does not refer to other arguments.
spec::Argument read_argument(const Field& field, const Names& names) {
  spec::Argument argument{.place = field.place(), .kind = read_kind(field)};
  argument.name = field.at("name").string();
  if (trim(argument.name).empty()) field.at("name").fail("it is empty");
  argument.when = names.optional(field, "when");
  if (const auto symbol = field.find("symbol")) argument.symbol = symbol->boolean();
  match(
      argument.kind,
      [&](spec::Scalar& scalar) { read_scalar(field, names, scalar.type, scalar.value); },
      [](spec::Struct&) {},
      [&](spec::Buffer& buffer) { read_buffer(field, names, argument.symbol, buffer); },
      [&](spec::Texture& texture) { texture.style = read_style(field); },
      [&](spec::TensorMap& map) { read_tensor_map(field, names, map); }, [](spec::PointerList&) {});
  return argument;
}

std::string read_texture_source(const Field& field, const TextureStyle& style, const Space& space) {
  const spec::Argument& buffer =
      find_buffer(field, style.is_surface() ? "a surface stands for" : "a texture reads", space);
  if (style.is_surface() && buffer.has_role(Role::scratch)) {
    field.fail(fmt::format("the caller makes a surface, so '{}' cannot be scratch", buffer.name));
  }
  if (style.layout == TextureStyle::Layout::array && !buffer.has_role(Role::in) &&
      !buffer.has_role(Role::inout)) {
    field.fail(fmt::format("an array is copied before the launch, so '{}' must be 'in' or 'inout'",
                           buffer.name));
  }
  return buffer.name;
}

spec::Buffer& require_output(const Field& field, spec::Argument& argument) {
  if (argument.is_output()) return std::get<spec::Buffer>(argument.kind);
  field.fail(
      fmt::format("'{}' is never compared: only 'out' and 'inout' buffers are", argument.name));
}

void read_compare(const Field& field, const Names& names, const Space& space,
                  spec::Argument& argument) {
  spec::Buffer& buffer = require_output(field, argument);
  if (field.is_string()) {
    field.choice({"none"});
    buffer.compared = false;
    return;
  }
  field.allow(keys_of("compare"));
  if (const auto order = field.find("order"))
    buffer.any_order = order->choice({"same", "any"}) == 1;
  std::set<std::string> outputs;
  for (const spec::Argument& other : space.arguments) {
    if (other.is_output() && !names.knows(other.name)) outputs.insert(other.name);
  }
  if (const auto shape = field.find("shape")) {
    buffer.compare_shape = names.with(std::move(outputs)).expressions(*shape, most_extents);
  }
}

std::optional<spec::Tolerance> read_bounds(const Field& field, const Names& names) {
  const auto abs = names.optional(field, "abs"), rel = names.optional(field, "rel");
  if (!abs && !rel) return std::nullopt;
  const Expression zero(Value(0), field.place());
  for (const char* key : {"abs", "rel"}) {
    const auto bound = field.find(key);
    if (bound && !bound->is_string() && bound->value() < Value(0)) bound->fail("it is negative");
  }
  return spec::Tolerance{abs.value_or(zero), rel.value_or(zero)};
}

void read_own_tolerance(const Field& field, const Names& names, spec::Argument& argument) {
  spec::Buffer& buffer = require_output(field, argument);
  if (buffer.tolerance) field.fail(fmt::format("'{}' has a tolerance already", argument.name));
  field.allow(keys_of("tolerance"));
  buffer.tolerance = read_bounds(field, names);
  if (!buffer.tolerance) field.fail("a tolerance needs 'abs' or 'rel'");
}

void read_space_tolerance(const Field& field, const Names& names, Space& space) {
  Keys keys = keys_of("tolerance");
  for (const spec::Argument& argument : space.arguments) keys.push_back(argument.name);
  field.allow(keys);
  for (const Field& member : field.members()) {
    if (member.key() == "abs" || member.key() == "rel") continue;
    read_own_tolerance(member, names, space.arguments[*space.find_argument(member.key())]);
  }
  const std::optional<spec::Tolerance> common = read_bounds(field, names);
  for (spec::Argument& argument : space.arguments) {
    auto* buffer = std::get_if<spec::Buffer>(&argument.kind);
    if (buffer && !buffer->tolerance) buffer->tolerance = common;
  }
}

}  // namespace

std::size_t find_argument(const Field& field, const std::string& name, const Space& space) {
  if (const auto found = space.find_argument(name)) return *found;
  std::vector<std::string> known;
  known.reserve(space.arguments.size());
  for (const spec::Argument& argument : space.arguments) known.push_back(argument.name);
  field.fail(unknown("argument", name, known));
}

void read_arguments(const Field& root, const Names& names, Space& space) {
  const std::optional<Field> list = root.find("arguments");
  const std::vector<Field> fields = list ? list->elements(limits::entries) : std::vector<Field>{};
  for (const Field& field : fields) {
    spec::Argument argument = read_argument(field, names);
    if (const auto earlier = space.find_argument(argument.name)) {
      field.fail(fmt::format("'{}' is the name of arguments[{}] already", argument.name, *earlier));
    }
    space.arguments.push_back(std::move(argument));
  }

  const Names judging = names.untuned("all variants are checked alike");
  for (std::size_t i = 0; i < fields.size(); ++i) {
    for (const Field& member : fields[i].members()) {
      const std::string& key = member.key();
      if (key == "fields") read_struct(member, names, i, space);  // which may add arguments
      spec::Argument& argument = space.arguments[i];
      if (key == "tensor_map")
        std::get<spec::TensorMap>(argument.kind).buffer =
            find_buffer(member, "a tensor map describes", space).name;
      if (key == "pointers") argument.kind = read_pointer_list(member, space);
      if (key == "texture" || key == "surface") {
        auto& texture = std::get<spec::Texture>(argument.kind);
        texture.buffer = read_texture_source(member, texture.style, space);
      }
      if (key == "fill")
        std::get<spec::Buffer>(argument.kind).fill = read_fill(member, names, space);
      if (key == "compare") read_compare(member, judging, space, argument);
      if (key == "tolerance") read_own_tolerance(member, judging, argument);
    }
  }
  if (const auto tolerance = root.find("tolerance")) {
    read_space_tolerance(*tolerance, judging, space);
  }
}

}  // namespace varitune::reading
