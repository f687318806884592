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

/// The upper quartile of the magnitudes that are finite and not zero, or 0 where there are none.
double typical_size(BufferKernels& kernels, const View& right, const Shape& box);

/// The tolerance on a hard case, whose outputs have the typical size `size` where those of the
/// first set have `usual`. `is_own` tells a space's own tolerance from the default.
Allowance widened(Allowance tolerance, bool is_own, ElementType type, double size, double usual);

/// By what share the magnitudes of a 16-bit output are too large on average, where that is more
/// than rounding explains. Each of them may well be within the tolerance.
std::optional<double> find_bias(BufferKernels& kernels, const View& got,
                                const Expectation& expected);

}  // namespace varitune
