// A space for one problem and device, in the form that searching it needs: axes of values, and
// rules over them whose names are bound to slots.
#pragma once

#include <bitset>
#include <deque>
#include <exception>

#include "core/space/domain.hpp"
#include "core/space/language/evaluator.hpp"
#include "core/space/limits.hpp"
#include "core/space/solving/bounds.hpp"
#include "core/space/space.hpp"

namespace varitune::solving {

using AxisSet = std::bitset<limits::parameters>;

/// A define to compute, or something that has to hold.
struct Rule {
  enum class Kind { define, constraint, condition };

  Kind kind;
  /// A define's slot, a constraint's position in the file, or the axis that a `when` governs.
  std::size_t subject;
  Expression expression;
  const language::Node* node;  // each operand of a constraint's `and` is a rule of its own
  std::vector<const language::Datum*> bindings;
  AxisSet axes;                      // all that it depends on
  std::vector<const Rule*> defines;  // those that it reads directly
  /// Its defines and then itself, where it is worth judging before all its axes are bound.
  std::vector<const Rule*> forecast;
};

using Rules = std::vector<const Rule*>;

/// The indices that an axis may take.
struct Range {
  std::uint32_t first = 0, count = 0;

  bool holds(std::uint32_t index) const { return index - first < count; }
};

class Model {
 public:
  Model(const Space& space, const Problem& problem, const DeviceInfo& device, const Values& only);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  const std::vector<Axis>& axes() const { return axes_; }
  Range range(std::size_t axis) const { return ranges_[axis]; }
  /// The defaults, or where an axis is held to one value, that value.
  Point defaults() const;
  /// The conditions, and the constraints for which `wanted` is true of their position.
  Rules checks(const std::function<bool(std::size_t)>& wanted) const;
  Rules checks() const;
  /// `wanted`, each after the defines that it reads.
  static Rules with_defines(const Rules& wanted);

  // A search binds one axis after another, and applies each rule once its axes are bound.

  const Point& point() const { return point_; }
  void bind(std::size_t axis, std::uint32_t index) {
    point_[axis] = index;
    slots_[axis] = language::Datum::of(axes_[axis].values[index]);
    ++steps_;
  }
  void bind(const Point& point);
  /// Gives the first of the rules that does not hold, if any. One that cannot be evaluated counts
  /// as holding and sets `error`, because another constraint may be there to rule that case out.
  const Rule* apply(const Rules& rules, std::exception_ptr& error);

  /// Gives a rule that cannot hold with the axes in `bound` as they are, whatever the others take.
  const Rule* foresee(const Rules& rules, const AxisSet& bound);

  /// Moves each parameter of the bound point to where its `when` allows it.
  void settle();
  /// The first rule that the bound point breaks. Where there is none, but some rule could not be
  /// evaluated, throws its InputError.
  const Rule* broken_rule();

  /// The work done so far, in steps of a few nanoseconds.
  std::uint64_t work() const { return steps_ + evaluator_.steps(); }

 private:
  void add_axis(const spec::Parameter& parameter);
  void hold(const Space& space, const std::string& name, const Value& value);
  Rule& add_rule(Rule::Kind kind, std::size_t subject, const Expression& expression,
                 const language::Node& node);
  void add_constraint(std::size_t position, const Expression& expression);
  void link(Rule& rule, const language::Node& node);
  void order_conditions();
  void prepare_forecasts();

  language::Datum evaluate(const Rule& rule);
  void compute(const Rule& define);
  bool holds(const Rule& rule);

  struct Name {
    const language::Datum* slot;
    std::optional<std::size_t> axis;
    const Rule* define;
  };

  Scope scope_;
  std::vector<Axis> axes_;
  std::vector<Range> ranges_;
  Point defaults_;
  Point listed_;  // how many of each axis's values the file lists
  std::map<std::string, Name> names_;
  std::deque<Rule> rules_;
  Rules all_;         // the checks with their defines
  Rules conditions_;  // in dependency order, with their defines

  Point point_;
  std::vector<language::Datum> slots_;  // the axes, the defines, and then the scope's values
  std::vector<std::string> texts_;      // what a define's slot points to
  std::vector<Bounds> bounds_;          // of an axis while it is not bound, and of a define
  language::Evaluator evaluator_;
  std::uint64_t steps_ = 0;
};

/// An amount of a model's work. Unlike a time limit, it ends at the same place in every run.
class Budget {
 public:
  Budget(const Model& model, std::uint64_t steps) : model_(model), end_(model.work() + steps) {}

  bool spent() const { return model_.work() >= end_; }

 private:
  const Model& model_;
  std::uint64_t end_;
};

}  // namespace varitune::solving
