// One configuration's expressions, made ready to be evaluated for ever new sizes. Names are bound
// once, so an evaluation takes tens of nanoseconds and leaves the heap alone.
#pragma once

#include <deque>

#include "core/space/language/datum.hpp"
#include "core/space/space.hpp"

namespace varitune {

/// A problem's values in the order of the space's. One that is left out is null.
using ProblemView = std::span<const Value* const>;

/// Its view is good for as long as the problem.
std::vector<const Value*> view_of(const Space& space, const Problem& problem);

/// What a size has to meet for a configuration to be one of the space's: the constraints,
/// conditions and lists of values that read the problem. The others hold at every size or at none.
std::vector<Expression> size_conditions(const Space& space, const DeviceInfo& device,
                                        const Configuration& configuration);

class Formulas {
 public:
  using Id = std::size_t;

  /// The space must outlive it.
  Formulas(const Space& space, const DeviceInfo& device, const Configuration& configuration);
  Formulas(const Formulas&) = delete;

  bool varies(const Expression& expression) const;
  /// Throws InputError where it reads both the problem and a file.
  Id add(const Expression& expression);
  std::size_t size() const { return formulas_.size(); }

  /// The formulas at one problem, which has all its values. A thread has one of these at a time.
  /// Each function throws InputError where its expression fails.
  class Evaluation {
   public:
    Evaluation(const Formulas& formulas, ProblemView problem);

    void set_blocks_per_sm(int blocks);
    bool holds(Id id) { return run(id).truth(); }
    std::uint64_t size(Id id);
    Value value(Id id) { return run(id).value(); }

   private:
    struct Workspace;
    language::Datum run(Id id);

    const Formulas& formulas_;
    Workspace& workspace_;
  };

 private:
  struct Formula {
    Expression expression;
    std::vector<std::size_t> slots;  // by name of the expression's
    std::optional<language::Datum> constant;
  };

  std::size_t slot_of(const std::string& name);

  const Space& space_;
  Scope constants_;
  std::deque<Value> folded_;
  /// The problem's values, `kernel.blocks_per_sm`, and then constants and defines as they are
  /// needed.
  std::vector<std::string> names_;
  std::vector<language::Datum> slots_;
  std::size_t occupancy_slot_;
  std::vector<Formula> formulas_;
  std::vector<std::pair<std::size_t, Id>>
      defines_;  // the slot of each that varies, and its formula
};

/// size_conditions, ready to be asked.
class SizeConditions {
 public:
  SizeConditions(const Space& space, const DeviceInfo& device, const Configuration& configuration);

  bool hold(ProblemView problem) const;

 private:
  Formulas formulas_;
  std::vector<Formulas::Id> conditions_;
};

}  // namespace varitune
