#include "measure/trial/tolerance.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <set>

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

double typical_size(BufferKernels& kernels, const View& right, const Shape& box) {
  const std::vector<double> sizes = magnitudes(kernels, {&right, 1}, 0, box, 1e30);  // no sentinels
  return sizes.empty() ? 0 : sizes[sizes.size() * 3 / 4];
}

Allowance widened(Allowance tolerance, bool is_own, ElementType type, double size, double usual) {
  if (is_own && usual > 0) tolerance.abs *= std::max(size / usual, 1.0);
  if (!type.is_floating() || (tolerance.abs == 0 && tolerance.rel == 0)) return tolerance;
  // Hard cases give many outputs near zero, as what is left of terms of the typical size. On small
  // inputs those terms may keep their usual size, as in exp(x) - 1, but have 32 bits or more.
  const double of_terms =
      precision_of({NumberKind::ieee, std::max(type.scalar_bytes, 4U)}).rounding;
  const double least =
      std::max(precision_of(type).rounding * size, 2 * of_terms * std::max(size, usual));
  tolerance.abs = std::max(tolerance.abs, least);
  tolerance.change_abs = std::max(tolerance.change_abs, 2 * of_terms * size);
  return tolerance;
}

std::optional<double> find_bias(BufferKernels& kernels, const View& got,
                                const Expectation& expected) {
  if (got.type.scalar_bytes != 2 || expected.any_order) return std::nullopt;
  const Allowance& tolerance = *expected.tolerance;
  double count = 0, sum = 0, squares = 0;
  std::set<double> distinct;
  for (const auto [value, right] : kernels.sample(got, expected.want, expected.box, 0)) {
    const double error = value / right - 1;
    if (!std::isfinite(error) || tolerance.rel * std::abs(right) < tolerance.abs) continue;
    count += 1, sum += error, squares += error * error;
    if (distinct.size() < 64) distinct.insert(right);
  }
  if (count < 8) return std::nullopt;
  const double mean = sum / count, variance = std::max(squares / count - mean * mean, 0.0);
  // A factor that all outputs share may be rounded, and equal outputs all round the same way.
  const double last_place = precision_of(got.type).rounding / 2;
  const double allowed = std::max(0.625 * last_place, 0x1p-9) +
                         last_place / static_cast<double>(distinct.size()) +
                         5 * std::sqrt(variance / count);
  return std::abs(mean) > allowed ? std::optional(mean) : std::nullopt;
}

}  // namespace varitune
