#include "launch/compile/parameter_types.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/source/kernel_name.hpp"
#include "core/source/tokens.hpp"
#include "core/support/text.hpp"
#include "launch/compile/mangling.hpp"

namespace varitune {
namespace {

std::string scalar_type_name(std::string_view type) {
  static const std::map<std::string_view, std::string_view> names{
      {"bool", "bool"},
      {"char", "int8"},
      {"signed char", "int8"},
      {"unsigned char", "uint8"},
      {"uchar", "uint8"},
      {"short", "int16"},
      {"unsigned short", "uint16"},
      {"ushort", "uint16"},
      {"int", "int32"},
      {"unsigned", "uint32"},
      {"uint", "uint32"},
      {"long", "int64"},
      {"long long", "int64"},
      {"longlong", "int64"},
      {"ptrdiff_t", "int64"},
      {"unsigned long", "uint64"},
      {"unsigned long long", "uint64"},
      {"ulong", "uint64"},
      {"ulonglong", "uint64"},
      {"size_t", "uint64"},
      {"half", "float16"},
      {"__half", "float16"},
      {"nv_bfloat16", "bfloat16"},
      {"__nv_bfloat16", "bfloat16"},
      {"varitune_host::Narrow<10>", "float16"},
      {"varitune_host::Narrow<7>", "bfloat16"},
      {"__nv_fp8_e4m3", "float8_e4m3"},
      {"__nv_fp8_e5m2", "float8_e5m2"},
      {"varitune_host::Float8<3>", "float8_e4m3"},
      {"varitune_host::Float8<2>", "float8_e5m2"},
      {"float", "float32"},
      {"double", "float64"}};
  if (type.starts_with("std::")) type.remove_prefix(5);
  if (type.ends_with(" int")) type.remove_suffix(4);
  if (is_among(type, "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t")) {
    return std::string(type.substr(0, type.size() - 2));
  }
  const auto found = names.find(type);
  return found == names.end() ? "" : std::string(found->second);
}

ParameterType read_type(std::string_view text) {
  ParameterType type{std::string(text)};
  const auto strip = [&](std::string_view suffix) {
    const bool found = text.ends_with(suffix);
    if (found) text = trim(text.substr(0, text.size() - suffix.size()));
    return found;
  };
  while (true) {
    if (strip("*")) {
      ++type.pointers;
      type.is_const = false;
    } else if (strip(" const")) {
      type.is_const = true;
    } else if (!strip(" volatile") && !strip(" restrict")) {
      break;
    }
  }
  type.base = text;
  return type;
}

/// Signedness and lanes are left out, as are bytes and vectors of integers such as `uint4`, through
/// which any data may be passed. 16-bit floats are often passed as their bits, singly or in pairs.
bool is_other_kind(ElementType given, ElementType taken, bool through_pointer) {
  if (through_pointer && (given.scalar_bytes == 1 || taken.scalar_bytes == 1)) return false;
  if (through_pointer && !taken.is_floating() && taken.lanes > 1) return false;
  if (through_pointer && given.is_floating() && given.scalar_bytes == 2 && !taken.is_floating())
    return taken.scalar_bytes > 2 && taken.kind != NumberKind::unsigned_integer;
  if (given.is_floating() || taken.is_floating()) return given.scalar() != taken.scalar();
  return given.scalar_bytes != taken.scalar_bytes;
}

/// What the argument is, where that does not suit the parameter.
std::optional<std::string> describe_mismatch(const Argument& argument, const ParameterType& type) {
  const std::optional<ElementType> taken = element_type_of(type.base);
  if (!argument.present || !taken) return std::nullopt;
  if (const auto* scalar = argument.as<arg::Scalar>(); scalar && !scalar->is_seed) {
    const bool is_null =
        std::ranges::count(argument.value, std::byte{0}) == std::ssize(argument.value);
    const bool suits = type.pointers > 0 ? is_null : !is_other_kind(scalar->type, *taken, false);
    if (!suits) return "has the type " + scalar->type.name();
  }
  if (const auto* buffer = argument.as<arg::Buffer>()) {
    if (type.pointers == 1 && is_other_kind(buffer->type, *taken, true))
      return "is a buffer of " + buffer->type.name();
    if (type.pointers == 0 && taken->is_floating()) return "is a buffer";
  }
  return std::nullopt;
}

}  // namespace

std::string types_variable(const Program& program, std::size_t entry) {
  return fmt::format("varitune_types<{}, decltype({})>", entry, program.entries[entry]);
}

std::string types_symbol(std::string_view image, std::size_t entry) {
  const std::size_t start = image.find(fmt::format("_Z14varitune_typesILi{}E", entry));
  if (start == image.npos) return "";
  return {image.begin() + start,
          std::find_if_not(image.begin() + start, image.end(), is_word_character)};
}

std::optional<std::vector<ParameterType>> parameter_types(const Binary& binary, std::size_t entry) {
  // "varitune_types<0, void (float*, int)>"
  const std::string name = demangle(types_symbol(binary.image, entry));
  const std::size_t open = name.find('(');
  if (open == name.npos) return std::nullopt;

  std::vector<ParameterType> types;
  int depth = 0;
  for (std::size_t at = open, from = open + 1; at < name.size(); ++at) {
    depth += (name[at] == '(' || name[at] == '<') - (name[at] == ')' || name[at] == '>');
    if (depth > 1 || (depth == 1 && name[at] != ',')) continue;
    if (at > from) types.push_back(read_type(trim(std::string_view(name).substr(from, at - from))));
    if (depth == 0) break;
    from = at + 1;
  }
  return types;
}

std::optional<ElementType> element_type_of(std::string_view cxx_type) {
  if (const std::string scalar = scalar_type_name(cxx_type); !scalar.empty())
    return ElementType::parse(scalar);
  if (cxx_type.empty() || cxx_type.back() < '2' || cxx_type.back() > '4') return std::nullopt;
  const std::string lane = scalar_type_name(cxx_type.substr(0, cxx_type.size() - 1));
  if (lane.empty() || lane == "bool") return std::nullopt;
  return ElementType::parse(lane + 'x' + cxx_type.back());
}

std::vector<std::string> find_type_mismatches(const Variant& variant, const Binary& binary) {
  std::vector<std::string> mismatches;
  for (const Step& step : variant.steps) {
    const auto types = step.clear.empty() ? parameter_types(binary, step.entry) : std::nullopt;
    if (!types || types->size() != step.arguments.size()) continue;
    const std::string& entry = variant.program.entries[step.entry];
    for (std::size_t i = 0; i < types->size(); ++i) {
      const Argument& argument = variant.arguments[step.arguments[i]];
      const ParameterType& type = (*types)[i];
      const std::optional<std::string> given = describe_mismatch(argument, type);
      if (!given) continue;
      // `host` has names of its own for the 16-bit types.
      const std::string taken =
          !type.base.starts_with("varitune_host")
              ? type.text
              : element_type_of(type.base)->name() + std::string(type.pointers, '*');
      mismatches.push_back(fmt::format(
          "{}: '{}' {}, but {} takes {} there. Nothing converts it, so give it that type",
          variant.file, argument.name, *given, kernel_name(entry), taken));
    }
  }
  return mismatches;
}

}  // namespace varitune
