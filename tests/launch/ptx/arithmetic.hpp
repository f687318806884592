// The interpreter's arithmetic, on the bits of registers.
#pragma once

#include <functional>

#include "launch/ptx/syntax/module.hpp"

namespace varitune::ptx::rig {

using Bits = std::uint64_t;
using Arithmetic = std::function<Bits(const Bits* inputs, bool& carry)>;

struct Type {
  explicit Type(std::string_view name);
  /// The value of the type's bits, extended to 64 by its sign.
  Bits extend(Bits bits) const;

  unsigned width;
  bool is_signed, is_float;
};

/// What an instruction computes, or how an atomic combines. Throws Error where it is not known.
Arithmetic arithmetic_of(const Statement& statement);

}  // namespace varitune::ptx::rig
