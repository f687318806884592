#pragma once

#include "launch/ptx/analysis/dependence.hpp"
#include "launch/ptx/analysis/kernel.hpp"

namespace varitune::ptx {

/// A kernel's arrays in shared or in local memory, and the one that each address comes from.
class NamedArrays {
 public:
  /// `space` is ".shared" or ".local".
  NamedArrays(Kernel& kernel, const Flow& flow, std::string_view space);

  /// Whether an operand is the name of one of them.
  bool is_name(const Operand& operand) const { return mark_of(operand) != 0; }
  bool may_point_into_any(const Operand& operand) const { return marks_.of(operand) != 0; }
  /// The index in `declarations` of the array that an access goes to, where only one is possible.
  std::optional<std::size_t> accessed_by(const Statement& access) const;

  const std::vector<Statement*> declarations;

 private:
  Marks mark_of(const Operand& operand) const;

  const Dependence marks_;
};

}  // namespace varitune::ptx
