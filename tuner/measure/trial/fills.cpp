#include "measure/trial/buffer_kernels.hpp"

#include <cmath>
#include <limits>

#include "core/data/array_file.hpp"
#include "core/support/random.hpp"

namespace varitune {
namespace {

using buffer_kernel::Pattern;

/// Two's complement, so that the difference of two bounds is right for every integer type.
std::uint64_t wrapped(const Value& bound) {
  return bound < Value(0) ? static_cast<std::uint64_t>(bound.as_int()) : bound.as_uint();
}

Pattern pattern_of(const fill::Constant& fill, ElementType type) {
  Pattern pattern{Pattern::constant};
  type.encode(fill.value, reinterpret_cast<std::byte*>(&pattern.bits));
  return pattern;
}

Pattern pattern_of(const fill::Uniform& fill, ElementType type) {
  if (!type.is_floating()) {
    return {.kind = Pattern::uniform_integer,
            .seed = scramble(fill.seed),
            .bits = wrapped(fill.low),
            .span = wrapped(fill.high) - wrapped(fill.low) + 1};
  }
  const double low = fill.low.as_double();
  const double high = fill.high.as_double();
  return {.kind = Pattern::uniform_real,
          .seed = scramble(fill.seed),
          .offset = low,
          .scale = high - low,
          .lowest = low,
          .highest = high};
}

Pattern pattern_of(const fill::Normal& fill, ElementType type) {
  constexpr double largest_half = 65504;
  double highest =
      type.name().starts_with("float16") ? largest_half : std::numeric_limits<double>::max();
  double lowest = -highest;
  if (!type.is_floating()) {
    const bool is_signed = type.kind == NumberKind::signed_integer;
    const int bits = type.kind == NumberKind::boolean ? 1 : 8 * static_cast<int>(type.scalar_bytes);
    const double count = std::ldexp(1, std::min(bits - int{is_signed}, 62));
    highest = count - 1;
    lowest = is_signed ? -count : 0;
  }
  return {.kind = Pattern::normal,
          .seed = scramble(fill.seed),
          .offset = fill.mean,
          .scale = fill.deviation,
          .lowest = lowest,
          .highest = highest};
}

}  // namespace

void apply_fill(BufferKernels& kernels, const View& to, const Fill& fill) {
  std::visit(
      [&]<typename Kind>(const Kind& held) {
        if constexpr (std::is_same_v<Kind, fill::Literal>) {
          kernels.device().upload(to.address, *held.bytes);
        } else if constexpr (std::is_same_v<Kind, fill::File>) {
          kernels.device().upload(to.address, read_buffer(held.path, to.type, to.shape));
        } else if constexpr (std::is_same_v<Kind, fill::Kernel>) {
          throw std::logic_error("a generator is launched, not applied");
        } else {
          kernels.fill(to, pattern_of(held, to.type));
        }
      },
      fill);
}

}  // namespace varitune
