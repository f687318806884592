// Follows marks from where values arise to all that depends on them. What a mark means is up to
// the caller: the copy of a thread, its lane, or the pointer that an address comes from.
#pragma once

#include <functional>

#include "launch/ptx/analysis/flow.hpp"

namespace varitune::ptx {

using Marks = std::uint64_t;

class Dependence {
 public:
  /// Gives the marks of a statement's results, by its index. They may only grow as `known` does.
  using Rule = std::function<Marks(std::size_t statement, const Dependence& known)>;

  /// A register has the marks of all its writers. With `through_branches`, a branch also marks the
  /// registers that it decides on: those written under it that are live where its paths meet.
  Dependence(const Flow& flow, bool through_branches, const Rule& rule);

  Marks of_register(RegisterId id) const { return marks_[id]; }
  Marks of(const Operand& operand) const;
  Marks of_inputs(std::size_t statement) const { return of_all(flow_.reads[statement]); }
  Marks of_results(std::size_t statement) const { return of_all(flow_.writes[statement]); }
  /// Those of the branch that ends a block.
  Marks of_branch(int block) const { return branches_[block]; }

 private:
  Marks of_all(const std::vector<RegisterId>& ids) const;

  const Flow& flow_;
  std::vector<Marks> marks_, branches_;
};

}  // namespace varitune::ptx
