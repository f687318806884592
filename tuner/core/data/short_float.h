// Floating-point numbers of 16 and 8 bits, by their bits of fraction: 10 for float16, 7 for
// bfloat16, 3 for float8_e4m3 and 2 for float8_e5m2. Kernels use this too, on a GPU and on `host`,
// so it includes nothing.
#pragma once

namespace varitune {

template <int Fraction>
struct ShortFloat {
  static constexpr int width = Fraction > 3 ? 16 : 8;
  static constexpr int sign_bit = 1 << (width - 1), nan = sign_bit - 1;
  static constexpr int bias = (1 << (width - 2 - Fraction)) - 1;
  /// E4M3 has no infinity, and spends that exponent on numbers. What is too large becomes NaN.
  static constexpr int infinity = Fraction == 3 ? nan : nan >> Fraction << Fraction;

  static float widen(unsigned bits) {
    if (Fraction == 7) return cast<float>(bits << 16);
    // Moved to a float's positions, the bits are the value over 2^(127 - bias), subnormals
    // included.
    const unsigned moved = (bits & sign_bit) << (32 - width) | (bits & nan) << (23 - Fraction);
    return (bits & infinity) == infinity ? cast<float>(moved | 0x7F800000)
                                         : cast<float>(moved) * cast<float>((254U - bias) << 23);
  }

  /// To nearest, ties to even, in one step: going through `float` would round twice.
  static unsigned short round(double value) {
    if (value != value) return nan;
    const auto bits = cast<unsigned long long>(value);
    const int sign = bits >> 63 != 0 ? sign_bit : 0;
    const int own = static_cast<int>(bits >> 52 & 0x7FF) - 1023;
    const int exponent = own < 1 - bias ? 1 - bias : own;
    if (exponent > bias + 1) return sign | infinity;
    // Adding a power of two whose last place is the result's leaves the result in the low bits.
    const auto shifter = cast<double>((1023ULL + 52 - Fraction + exponent) << 52);
    const auto units =
        static_cast<int>(cast<unsigned long long>((sign ? -value : value) + shifter));
    // The leading one lands in the exponent, and so does a carry from rounding.
    const int magnitude = ((exponent + bias - 1) << Fraction) + units;
    return sign | (magnitude < infinity ? magnitude : infinity);
  }

 private:
  template <typename To, typename From>
  static To cast(From from) {
    const union {
      From from;
      To to;
    } both{from};
    return both.to;
  }
};

}  // namespace varitune
