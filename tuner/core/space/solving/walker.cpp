#include "core/space/solving/walker.hpp"

namespace varitune::solving {
namespace {

/// The highest member that is below `end`.
std::optional<std::size_t> last_below(const AxisSet& axes, std::size_t end) {
  while (end-- > 0) {
    if (axes[end]) return end;
  }
  return std::nullopt;
}

}  // namespace

Walker::Walker(Model& model, const Rules& checks) : model_(model), levels_(model.axes().size()) {
  for (const Rule* rule : Model::with_defines(checks)) {
    const std::optional<std::size_t> last = last_below(rule->axes, levels_.size());
    (last ? levels_[*last] : root_).rules.push_back(rule);
    if (rule->forecast.empty()) continue;
    for (std::size_t axis = 0; axis < *last; ++axis) {
      if (rule->axes[axis]) levels_[axis].forecasts.push_back(rule);
    }
  }
  AxisSet bound;
  for (std::size_t axis = 0; axis < levels_.size(); ++axis) levels_[axis].bound = bound.set(axis);
}

bool Walker::start() { return model_.apply(root_.rules, root_.error) == nullptr; }

void Walker::restore() {
  start();
  for (std::size_t axis = 0; axis < depth_; ++axis) {
    model_.bind(axis, model_.range(axis).first + levels_[axis].tried - 1);
    model_.apply(levels_[axis].rules, levels_[axis].error);
  }
}

bool Walker::try_next_value() {
  Level& level = levels_[depth_];
  model_.bind(depth_, model_.range(depth_).first + level.tried++);
  level.error = nullptr;
  const Rule* broken = model_.apply(level.rules, level.error);
  if (!broken) broken = model_.foresee(level.forecasts, level.bound);
  if (broken) level.culprits |= broken->axes;
  return broken == nullptr;
}

bool Walker::jump_back() {
  const AxisSet culprits = levels_[depth_].culprits;
  const std::optional<std::size_t> target = last_below(culprits, depth_);
  if (!target) return false;
  for (; depth_ > *target; --depth_) {
    levels_[depth_].tried = 0;
    levels_[depth_].culprits.reset();
  }
  levels_[depth_].culprits |= culprits;
  return true;
}

void Walker::check_errors() const {
  if (root_.error) std::rethrow_exception(root_.error);
  for (const Level& level : levels_) {
    if (level.error) std::rethrow_exception(level.error);
  }
}

Walker::Result Walker::advance(const Budget* budget) {
  if (state_ == State::fresh) {
    state_ = start() ? State::walking : State::finished;
    if (state_ == State::walking && levels_.empty()) {
      state_ = State::finished;
      check_errors();
      return Result::found;
    }
  } else if (state_ == State::walking && model_.work() != work_at_return_) {
    restore();
  }
  while (state_ == State::walking) {
    if (budget && budget->spent()) return Result::gave_up;
    if (levels_[depth_].tried == model_.range(depth_).count) {
      if (!jump_back()) state_ = State::finished;
    } else if (try_next_value()) {
      if (depth_ + 1 < levels_.size()) {
        ++depth_;
        continue;
      }
      levels_[depth_].culprits.set();  // every axis had a part in a success, so none is skipped
      work_at_return_ = model_.work();
      check_errors();
      return Result::found;
    }
  }
  return Result::finished;
}

}  // namespace varitune::solving
