#pragma once

#include "core/space/solving/model.hpp"

namespace varitune::solving {

/// Goes through the valid points in order, with the last axis changing fastest.
///
/// Where no value of an axis fits, it jumps back to the latest axis that had a part in that
/// (conflict-directed backjumping). So a constraint between the first axis and the last does not
/// cost a walk through all that lies between them.
class Walker {
 public:
  enum class Result { found, finished, gave_up };

  Walker(Model& model, const Rules& checks);

  /// Where it finds a point, that is bound in the model. Others may use the model between calls.
  Result advance(const Budget* budget = nullptr);

 private:
  struct Level {
    Rules rules;
    Rules forecasts;
    AxisSet bound;
    std::uint32_t tried = 0;
    AxisSet culprits;
    std::exception_ptr error;
  };

  bool start();
  void restore();
  bool try_next_value();
  bool jump_back();
  void check_errors() const;

  Model& model_;
  Level root_;  // the rules that depend on no axis
  std::vector<Level> levels_;
  std::size_t depth_ = 0;
  std::uint64_t work_at_return_ = 0;
  enum class State { fresh, walking, finished } state_ = State::fresh;
};

}  // namespace varitune::solving
