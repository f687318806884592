// The arguments of the kernels in buffer_kernels.cu, shared by that file and the code that calls
// it.
#pragma once

namespace varitune::buffer_kernel {

using u64 = unsigned long long;

/// `count` scalars, from an address that is aligned to 16 bytes.
struct Scalars {
  enum Kind : unsigned { boolean, signed_integer, unsigned_integer, ieee, bfloat, e4m3, e5m2 };

  u64 address;
  u64 count;
  Kind kind;
  unsigned bytes;
};

struct Pattern {
  enum Kind : unsigned { constant, uniform_integer, uniform_real, normal };

  Kind kind;
  u64 seed;
  u64 bits;  // the constant, or the lowest integer
  u64 span;  // how many integers there are; 0 for all 2^64
  double offset, scale;
  double lowest, highest;  // what a normal draw is clamped to
};

/// Other values for a buffer, in the place of those that it usually has.
struct Variation {
  enum Kind : unsigned {
    draw,     // from `low` to `high`, with both of those among them
    spikes,   // the same at both ends and in one of `every` places, and elsewhere far smaller
    zeros,    // the usual ones, but for a zero in one of `every` places
    stretch,  // `low + high * usual`, which keeps their order
    nudge,    // the usual ones, each moved up or down by `every` units in the last place
  };

  Kind kind;
  u64 seed;
  double low, high;
  u64 every;  // of a draw: 1 to have zeros among its values, and 0 to have none
};

/// The leading part of an array, with the fastest dimension first.
struct Box {
  static constexpr int max_rank = 9;

  int rank;  // 0: all of the array
  u64 extent[max_rank];
  u64 taken[max_rank];
};

/// How far a scalar may be from the right one.
struct Allowance {
  double abs, rel;
  /// Where this address is not 0, it holds the data as it was before the kernel. The error must
  /// then also be within `change_abs + rel * abs(change) + rounding * abs(value)`.
  u64 before;
  double change_abs, rounding;
  /// Where this address is not 0, it holds a float for each scalar, which is allowed on top.
  u64 noise;
};

/// One scalar of a right output, and what its place held before. `right` is NaN where none was
/// found.
struct Sample {
  double right, before;
};

/// How many scalars were found at fault, and the index of the first.
struct Finding {
  u64 count = 0;
  u64 first = ~0ULL;
  double worst = 0;  // of a comparison: the greatest error, as a multiple of what was allowed
};

}  // namespace varitune::buffer_kernel
