// The parts of lock-step coarsening: the copies of a thread, and the two paths that they take where
// they disagree at a branch.
#pragma once

#include <map>

#include "launch/ptx/analysis/dependence.hpp"
#include "launch/ptx/rewrites/rewrites.hpp"

namespace varitune::ptx {

/// The copies that one real thread runs, numbered with x first, and the registers of each. A value
/// that does not depend on an axis has one register for all the copies along that axis.
class Copies {
 public:
  static constexpr Marks along_x = 1, along_y = 2;

  Copies(Function& entry, const Flow& flow, const Geometry& geometry);

  int count() const { return count_x_ * count_y_; }
  /// The first and the last of the copies that share with `copy` what has those marks.
  int first_alike(int copy, Marks marks) const;
  int last_alike(int copy, Marks marks) const;
  /// One copy for each value that something with those marks can have.
  std::vector<int> distinct(Marks marks) const;

  Marks of_statement(std::size_t at) const { return marks_from(at, dependence); }
  Operand of_copy(Operand operand, int copy);
  Statement of_copy(Statement statement, int copy);

  Function& entry;
  const Flow& flow;

 private:
  Marks marks_from(std::size_t at, const Dependence& known) const;

  int count_x_, count_y_;
  std::map<std::pair<RegisterId, int>, RegisterId> registers_;

 public:
  const Dependence dependence;
};

/// Some blocks once more, with labels and registers of their own, for one copy to run alone.
class LoneCode {
 public:
  /// A jump out of the region leads to `after`.
  LoneCode(Copies& copies, const std::vector<int>& region, std::string after);

  /// Whether a register of the kernel has a stand-in here. The others are the same for all copies
  /// and do not change in the region.
  bool is_private(RegisterId id) const;
  Operand own(RegisterId id);
  /// Adds a statement of the kernel. A branch gets both its ways.
  void add(Code& code, std::size_t at);
  /// Adds the region. `at_barrier` adds what stands for a barrier, by its index.
  void add_region(Code& code, const std::function<void(std::size_t)>& at_barrier = {});

 private:
  const std::string& label_of(int block) const;

  Copies& copies_;
  const std::vector<int>& region_;
  std::string after_;
  std::vector<RegisterId> written_;
  std::map<int, std::string> labels_;
  std::map<RegisterId, RegisterId> registers_;
};

/// Adds code that runs each copy alone, from the branch that ends `block` to the label `join`.
void add_cold_path(Code& code, Copies& copies, int block, const std::string& join);

/// Adds code that runs the copies in turns, from barrier to barrier, to the end of the kernel.
/// It can be entered from the branch of each block in `entries`, at the label given there.
void add_barrier_path(Code& code, Copies& copies, const std::map<int, std::string>& entries);

}  // namespace varitune::ptx
