#include "core/data/element_type.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include <varitune/error.hpp>

#include "core/data/short_float.h"
#include "core/support/text.hpp"

namespace varitune {
namespace {

// A scalar of any width is moved as the first bytes of a 64-bit word.
static_assert(std::endian::native == std::endian::little);

constexpr std::uint32_t most_lanes = 4;

std::vector<ElementType> known_types() {
  using enum NumberKind;
  std::vector<ElementType> scalars = {{ieee, 4}, {ieee, 8}, {ieee, 2},   {bfloat, 2},
                                      {e4m3, 1}, {e5m2, 1}, {boolean, 1}};
  for (const std::uint32_t bytes : {4U, 8U, 2U, 1U}) {
    scalars.push_back({signed_integer, bytes});
    scalars.push_back({unsigned_integer, bytes});
  }
  std::vector<ElementType> types;
  for (std::uint32_t lanes = 1; lanes <= most_lanes; ++lanes) {
    for (const ElementType& scalar : scalars) {
      types.push_back({scalar.kind, scalar.scalar_bytes, lanes});
    }
  }
  return types;
}

/// Our name for a C type. By spelling alone, "half" and "double" would lead somewhere else.
std::string_view from_c_name(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> names[] = {
      {"float", "float32"},
      {"double", "float64"},
      {"half", "float16"},
      {"int", "int32"},
      {"unsigned", "uint32"},
      {"uint", "uint32"},
      {"char", "int8"},
      {"uchar", "uint8"},
      {"short", "int16"},
      {"ushort", "uint16"},
      {"long", "int64"},
      {"size_t", "uint64"},
      {"float2", "float32x2"},
      {"float3", "float32x3"},
      {"float4", "float32x4"},
      {"int2", "int32x2"},
      {"int4", "int32x4"},
      {"uchar3", "uint8x3"},
      {"uchar4", "uint8x4"},
      {"half2", "float16x2"},
      {"double2", "float64x2"},
      {"__half", "float16"},
      {"__nv_bfloat16", "bfloat16"},
      {"__nv_fp8_e4m3", "float8_e4m3"},
      {"__nv_fp8_e5m2", "float8_e5m2"},
      {"float8_e4m3fn", "float8_e4m3"},
      {"signed char", "int8"},
      {"unsigned char", "uint8"},
      {"unsigned short", "uint16"},
      {"unsigned long", "uint64"}};
  for (const auto& [c_name, ours] : names) {
    if (name == c_name) return ours;
  }
  return name;
}

[[noreturn]] void throw_misfit(const Value& value, ElementType type) {
  throw InputError(fmt::format("{} does not fit {}", value.text(), type.scalar().name()));
}

auto with_short_float(ElementType type, const auto& use) {
  if (type.scalar_bytes == 1)
    return type.kind == NumberKind::e4m3 ? use(ShortFloat<3>()) : use(ShortFloat<2>());
  return type.kind == NumberKind::bfloat ? use(ShortFloat<7>()) : use(ShortFloat<10>());
}

double real_from_bits(std::uint64_t bits, ElementType type) {
  if (type.scalar_bytes == 8) return std::bit_cast<double>(bits);
  if (type.scalar_bytes == 4) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return with_short_float(type, [&](auto format) { return format.widen(bits); });
}

std::uint64_t real_bits(const Value& value, ElementType type) {
  const double real = value.as_double();
  if (type.scalar_bytes == 8) return std::bit_cast<std::uint64_t>(real);
  const std::uint64_t bits =
      type.scalar_bytes == 4
          ? std::bit_cast<std::uint32_t>(static_cast<float>(real))
          : with_short_float(type, [&](auto format) { return format.round(real); });
  if (std::isfinite(real) && !std::isfinite(real_from_bits(bits, type))) throw_misfit(value, type);
  return bits;
}

std::uint64_t integer_bits(const Value& value, ElementType type) {
  const bool is_signed = type.kind == NumberKind::signed_integer;
  const std::uint32_t width = type.kind == NumberKind::boolean ? 1 : 8 * type.scalar_bytes;
  const std::uint64_t highest = UINT64_MAX >> (64 - width + (is_signed ? 1 : 0));
  const std::int64_t lowest = is_signed ? -static_cast<std::int64_t>(highest) - 1 : 0;
  const double real = value.as_double();
  if (real != std::trunc(real) || real < -0x1p63 || (value.is_real() && real >= 0x1p64)) {
    throw_misfit(value, type);
  }
  if (real < 0 ? value.as_int() < lowest : value.as_uint() > highest) throw_misfit(value, type);
  return real < 0 ? static_cast<std::uint64_t>(value.as_int()) : value.as_uint();
}

}  // namespace

ElementType ElementType::parse(std::string_view name) {
  static const std::vector<ElementType> types = known_types();
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    std::ranges::transform(types, std::back_inserter(all), &ElementType::name);
    return all;
  }();
  if (const auto found = std::ranges::find(names, from_c_name(name)); found != names.end())
    return types[found - names.begin()];
  throw InputError(fmt::format("unknown type '{}'{}", name, suggestion(name, names)));
}

std::string ElementType::name() const {
  constexpr const char* stems[] = {"bool",   "int",         "uint",       "float",
                                   "bfloat", "float8_e4m3", "float8_e5m2"};
  std::string text = stems[static_cast<std::size_t>(kind)];
  if (kind != NumberKind::boolean && kind < NumberKind::e4m3)
    text += std::to_string(8 * scalar_bytes);
  return lanes == 1 ? text : fmt::format("{}x{}", text, lanes);
}

std::size_t ElementType::alignment() const {
  return lanes == 3 ? scalar_bytes : std::min<std::size_t>(size(), 16);
}

void ElementType::encode(const Value& value, std::byte* to) const {
  if (value.is_string()) throw_misfit(value, *this);
  const std::uint64_t bits = is_floating() ? real_bits(value, *this) : integer_bits(value, *this);
  std::memcpy(to, &bits, scalar_bytes);
}

Value ElementType::decode(const std::byte* from) const {
  std::uint64_t bits = 0;
  std::memcpy(&bits, from, scalar_bytes);
  if (is_floating()) return real_from_bits(bits, *this);
  if (kind == NumberKind::boolean) return bits != 0;
  if (kind == NumberKind::unsigned_integer) return bits;
  const std::uint32_t unused = 64 - 8 * scalar_bytes;
  return static_cast<std::int64_t>(bits << unused) >> unused;
}

std::uint64_t element_count(const Shape& shape) {
  std::uint64_t count = 1;
  for (const std::uint64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count)) {
      throw InputError(fmt::format("the shape {} has too many elements", to_string(shape)));
    }
  }
  return count;
}

std::uint64_t byte_count(ElementType type, const Shape& shape) {
  std::uint64_t bytes = 0;
  if (__builtin_mul_overflow(element_count(shape), type.size(), &bytes)) {
    throw InputError(fmt::format("the shape {} has too many elements", to_string(shape)));
  }
  return bytes;
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> extents;
  for (const std::uint64_t extent : shape) extents.push_back(std::to_string(extent));
  return fmt::format("[{}]", join(extents, ", "));
}

}  // namespace varitune
