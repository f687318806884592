// What is certain of the lowest bits of integers, which is what alignment rests on.
#pragma once

#include <functional>

#include "launch/ptx/analysis/flow.hpp"

namespace varitune::ptx {

struct LowestBits {
  static constexpr int most = 16;

  int known = 0;  // how many
  std::uint64_t value = 0;

  /// The remainder by a power of two, where that is certain.
  std::optional<std::uint64_t> modulo(std::uint64_t divisor) const {
    return divisor <= std::uint64_t{1} << known ? std::optional(value % divisor) : std::nullopt;
  }
  bool operator==(const LowestBits&) const = default;
};

class KnownLowBits {
 public:
  /// `given` may know the result of a statement, such as the load of an aligned pointer.
  KnownLowBits(const Flow& flow,
               const std::function<std::optional<LowestBits>(const Statement&)>& given);

  /// Of a register or a number, with its offset.
  LowestBits of(const Operand& operand) const;

 private:
  LowestBits result_of(const Statement& statement) const;

  std::vector<std::optional<LowestBits>> registers_;  // nothing: no writer has been seen yet
};

}  // namespace varitune::ptx
