#include "measure/trial/tolerance.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace varitune {
namespace {

/// The sizes of some right values, or of their changes, in ascending order and all above zero.
std::vector<double> magnitudes(BufferKernels& kernels, std::span<const View> draws, Address before,
                               const Shape& box, double ceiling) {
  std::vector<double> sizes;
  for (const View& draw : draws) {
    const std::vector<Sample> samples = kernels.sample(draw, before, box, ceiling);
    sizes.resize(samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      sizes[i] = std::fmax(sizes[i], std::abs(samples[i].right - samples[i].before));
    }
  }
  std::erase(sizes, 0.0);
  std::ranges::sort(sizes);
  return sizes;
}

/// The lower quartile, which unlike a mean or a median is not thrown by a wide range of values.
std::optional<double> scale(BufferKernels& kernels, std::span<const View> draws, Address before,
                            const Shape& box) {
  std::vector<double> sizes = magnitudes(kernels, draws, before, box, INFINITY);
  if (sizes.empty()) return std::nullopt;
  // One value that fills most of the output, far above all the others, is a sentinel: FLT_MAX.
  if (const double top = sizes.back(); sizes[sizes.size() / 2] == top) {
    constexpr double far = 256;
    std::vector<double> others = magnitudes(kernels, draws, before, box, top);
    if (!others.empty() && others.back() < top / far) sizes = std::move(others);
  }
  return sizes[(sizes.size() - 1) / 4];
}

struct Precision {
  double smallest;  // kernels may flush what is smaller to zero
  double rounding;  // a few units in the last place, relative to the value
};

Precision precision_of(ElementType type) {
  if (type.kind == NumberKind::bfloat) return {FLT_MIN, 2 * 0x1p-7};
  if (type.kind == NumberKind::e4m3) return {0x1p-9, 0x1p-3};
  if (type.kind == NumberKind::e5m2) return {0x1p-16, 0x1p-2};
  if (type.scalar_bytes == 2) return {0x1p-24, 2 * 0x1p-10};
  if (type.scalar_bytes == 4) return {FLT_MIN, 4 * FLT_EPSILON};
  return {DBL_MIN, 4 * DBL_EPSILON};
}

}  // namespace

Allowance scaled_tolerance(BufferKernels& kernels, std::span<const View> draws, Address before,
                           const Shape& box, Tolerance fixed) {
  const Precision precision = precision_of(draws.front().type);
  const auto abs_from = [&](Address origin) {
    const std::optional<double> size = scale(kernels, draws, origin, box);
    return size ? std::max(fixed.rel * *size, precision.smallest) : fixed.abs;
  };
  return {abs_from(0), fixed.rel, before, before == 0 ? 0 : abs_from(before), precision.rounding};
}

}  // namespace varitune
