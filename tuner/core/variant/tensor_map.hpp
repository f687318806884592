#pragma once

#include <array>
#include <optional>

#include "core/data/element_type.hpp"

namespace varitune {

/// What a tensor map is encoded from. It stands in the map's own bytes until just before a launch,
/// so its address and its extents get there as any struct's fields do.
struct TensorMapRequest {
  static constexpr std::size_t most_dimensions = 5;

  std::uint64_t address = 0;
  std::array<std::uint64_t, most_dimensions> shape{}, box{};  // slowest first
  std::uint64_t rank = 0, swizzle = 0;
  ElementType type;
  std::uint32_t fills_with_nan = 0;
  std::uint64_t unused = 0;

  static TensorMapRequest from(const std::byte* bytes);
  /// Which of the hardware's rules it breaks. An address of 0 breaks none.
  std::optional<std::string> broken_rule() const;

  bool operator==(const TensorMapRequest&) const = default;
};

using EncodedTensorMap = std::array<std::byte, 128>;
static_assert(sizeof(TensorMapRequest) == sizeof(EncodedTensorMap));

}  // namespace varitune
