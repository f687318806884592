// Holding a buffer against what it should be, and saying how it falls short.
#pragma once

#include <cmath>
#include "measure/trial/buffer_kernels.hpp"

namespace varitune {

struct Expectation {
  Address want;
  Shape box;                           // the leading part that counts
  std::optional<Allowance> tolerance;  // nothing: bit for bit
  bool any_order = false;              // of the box's rows
};

struct Mismatch {
  std::uint64_t count = 0, total = 0;
  std::string unit;              // "element" or "row"
  std::string index, got, want;  // of the first
  Bytes got_bits, want_bits;
  double worst = INFINITY;             // the greatest error, as a multiple of what was allowed
  std::optional<std::uint64_t> first;  // among the scalars, where they are compared in order

  /// "3 of 1,000 elements <verb>; the first, at [617], is nan and should be 2.5".
  /// Without values, it ends in "the first is at [617]".
  std::string describe(std::string_view verb, bool with_values) const;
};

std::optional<Mismatch> find_mismatch(BufferKernels& kernels, const View& got,
                                      const Expectation& expected);

/// Whether all of `bits` are this byte.
bool is_poison(const Bytes& bits, std::uint8_t poison);

}  // namespace varitune
