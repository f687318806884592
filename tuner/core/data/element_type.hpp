// data/ has arrays of numbers: their element types and shapes here, and in array_file.hpp the
// image and NumPy files that hold them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <varitune/value.hpp>

namespace varitune {

using Bytes = std::vector<std::byte>;

enum class NumberKind : std::uint32_t {
  boolean,
  signed_integer,
  unsigned_integer,
  ieee,
  bfloat,
  e4m3,
  e5m2
};

/// A scalar type, or a vector of them with CUDA's layout: `float32`, `uint8x3`.
struct ElementType {
  NumberKind kind = NumberKind::unsigned_integer;
  std::uint32_t scalar_bytes = 1;
  std::uint32_t lanes = 1;

  /// Throws InputError with the nearest known name.
  static ElementType parse(std::string_view name);
  std::string name() const;

  ElementType scalar() const { return {kind, scalar_bytes, 1}; }
  bool is_floating() const { return kind >= NumberKind::ieee; }
  /// Single bytes are taken for pixels or flags.
  bool may_be_index() const { return !is_floating() && scalar_bytes > 1; }
  std::size_t size() const { return std::size_t{scalar_bytes} * lanes; }
  std::size_t alignment() const;

  /// Writes one scalar (one lane). Throws InputError where the value does not fit the type.
  void encode(const Value& value, std::byte* to) const;
  /// Reads one scalar.
  Value decode(const std::byte* from) const;

  bool operator==(const ElementType&) const = default;
};

/// Extents, slowest first, as in C.
using Shape = std::vector<std::uint64_t>;

/// The product of the extents. Throws InputError where it overflows.
std::uint64_t element_count(const Shape& shape);
/// The size of such an array. Throws InputError where it overflows.
std::uint64_t byte_count(ElementType type, const Shape& shape);
/// "[240, 320]".
std::string to_string(const Shape& shape);

}  // namespace varitune
