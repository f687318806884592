// The default tolerance of floating outputs, which follows the scale of the right values.
#pragma once

#include "measure/trial/comparison.hpp"

namespace varitune {

/// An output with fewer scalars than this may be small by luck, so its scale comes from
/// `draws_of_few` sets of inputs.
inline constexpr std::uint64_t few_scalars = 16, draws_of_few = 4;

/// `fixed` with its `abs` taken from the right outputs, of which `draws` holds one or more.
/// `before` is an `inout` buffer's data as it was filled, or 0.
Allowance scaled_tolerance(BufferKernels& kernels, std::span<const View> draws, Address before,
                           const Shape& box, Tolerance fixed);

}  // namespace varitune
