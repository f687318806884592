#include "core/variant/tensor_map.hpp"

#include <fmt/format.h>

#include <bit>
#include <cstring>

namespace varitune {

TensorMapRequest TensorMapRequest::from(const std::byte* bytes) {
  TensorMapRequest request;
  std::memcpy(&request, bytes, sizeof request);
  return request;
}

// These are the rules of cuTensorMapEncodeTiled, which itself says only "invalid argument".
std::optional<std::string> TensorMapRequest::broken_rule() const {
  constexpr std::uint64_t unit = 16, longest_side = 256;
  if (!std::has_single_bit(type.size()) || type.size() > 8)
    return fmt::format("an element has to have 1, 2, 4 or 8 bytes, and {} has {}", type.name(),
                       type.size());
  if (fills_with_nan != 0 && (!type.is_floating() || type.lanes > 1 || type.size() == 1))
    return fmt::format("it cannot fill {} with NaN", type.name());
  for (std::size_t i = 0; i < rank; ++i) {
    if (box[i] < 1 || box[i] > longest_side)
      return fmt::format("each side of the box has to be from 1 to {}, and one is {}", longest_side,
                         box[i]);
    if (shape[i] > std::uint64_t{1} << 32)
      return fmt::format("an extent may be at most 2^32, and one is {}", shape[i]);
  }
  const std::uint64_t row = shape[rank - 1] * type.size(), box_row = box[rank - 1] * type.size();
  if (rank > 1 && row % unit != 0)
    return fmt::format("the buffer's rows have to be a multiple of {} bytes, and have {}", unit,
                       row);
  if (box_row % unit != 0)
    return fmt::format("the box's rows have to be a multiple of {} bytes, and have {}", unit,
                       box_row);
  if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
    return fmt::format("the swizzle has to be 0, 32, 64 or 128, and is {}", swizzle);
  if (swizzle != 0 && box_row > swizzle)
    return fmt::format("the box's rows have {} bytes, which is more than the swizzle of {}",
                       box_row, swizzle);
  if (address % unit != 0) return fmt::format("the buffer has to be aligned to {} bytes", unit);
  return std::nullopt;
}

}  // namespace varitune
