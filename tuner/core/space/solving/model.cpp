#include "core/space/solving/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune::solving {
namespace {

using language::Datum;
using language::Node;
using language::Op;

constexpr std::uint64_t cost_of_exception = 1000;

}  // namespace

Model::Model(const Space& space, const Problem& problem, const DeviceInfo& device,
             const Values& only)
    : scope_(space.scope(problem, device)), evaluator_(space.folder) {
  const std::size_t count = space.parameters.size();
  slots_.resize(count + space.defines.size() + scope_.values.size());
  texts_.resize(count + space.defines.size());
  point_.resize(count);
  std::size_t slot = texts_.size();
  for (const auto& [name, value] : scope_.values) {
    names_[name] = {&(slots_[slot++] = Datum::of(value))};
  }
  std::size_t values = 0;
  for (const spec::Parameter& parameter : space.parameters) {
    add_axis(parameter);
    values += axes_.back().values.size();
    if (values > limits::parameter_values) {
      throw InputError(fmt::format("{}: the parameters have more than {} in all", parameter.place,
                                   plural(limits::parameter_values, "value")));
    }
  }
  for (const auto& [name, value] : only) hold(space, name, value);

  slot = count;
  for (const auto& [name, value] : space.defines) {
    if (names_.contains(name) || space.is_problem_value(name)) continue;
    names_[name] = {
        &slots_[slot], {}, &add_rule(Rule::Kind::define, slot, value, value.tree().root)};
    ++slot;
  }
  for (std::size_t axis = 0; axis < count; ++axis) {
    if (const auto& when = space.parameters[axis].when) {
      add_rule(Rule::Kind::condition, axis, *when, when->tree().root).axes.set(axis);
    }
  }
  for (std::size_t i = 0; i < space.constraints.size(); ++i) {
    add_constraint(i, space.constraints[i]);
  }
  all_ = with_defines(checks());
  order_conditions();
  prepare_forecasts();
}

void Model::add_axis(const spec::Parameter& parameter) {
  names_[parameter.name] = {&slots_[axes_.size()], axes_.size()};
  std::vector<Value>& values =
      axes_.emplace_back(Axis{parameter.name, parameter.list(scope_)}).values;
  listed_.push_back(static_cast<std::uint32_t>(values.size()));
  const Value preferred = parameter.default_value.value_or(values.front());
  const auto found = std::find(values.begin(), values.end(), preferred);
  defaults_.push_back(static_cast<std::uint32_t>(found - values.begin()));
  if (found == values.end()) values.push_back(preferred);
  ranges_.push_back({0, static_cast<std::uint32_t>(values.size())});
}

void Model::hold(const Space& space, const std::string& name, const Value& value) {
  const auto named = names_.find(name);
  if (named == names_.end() || !named->second.axis) {
    std::vector<std::string> known;
    known.reserve(axes_.size());
    for (const Axis& axis : axes_) known.push_back(axis.name);
    throw InputError(
        fmt::format("{}: unknown parameter '{}'{}", space.file, name, suggestion(name, known)));
  }
  const std::size_t axis = *named->second.axis;
  const std::vector<Value>& values = axes_[axis].values;
  const auto found = std::find(values.begin(), values.end(), value);
  if (found == values.end()) {
    std::vector<std::string> known;
    known.reserve(values.size());
    for (const Value& each : values) known.push_back(each.quoted_text());
    throw InputError(fmt::format("{}: {} is not among the values of {}{}",
                                 space.parameters[axis].place, value.quoted_text(), name,
                                 suggestion(value.quoted_text(), known)));
  }
  ranges_[axis] = {static_cast<std::uint32_t>(found - values.begin()), 1};
}

Rule& Model::add_rule(Rule::Kind kind, std::size_t subject, const Expression& expression,
                      const Node& node) {
  static const std::string elsewhere = "another part of the expression reads this name";
  static const Datum unread = Datum::missing(&elsewhere);
  Rule& rule = rules_.emplace_back(Rule{kind, subject, expression, &node});
  rule.bindings.assign(expression.names().size(), &unread);
  link(rule, node);
  return rule;
}

void Model::add_constraint(std::size_t position, const Expression& expression) {
  constexpr std::size_t most_parts = 64;
  const Node& node = expression.tree().root;
  if (node.op == Op::logical_and && node.operands.size() <= most_parts) {
    for (const Node& part : node.operands)
      add_rule(Rule::Kind::constraint, position, expression, part);
  } else {
    add_rule(Rule::Kind::constraint, position, expression, node);
  }
}

void Model::link(Rule& rule, const Node& node) {
  for (const Node& operand : node.operands) link(rule, operand);
  if (node.op != Op::name) return;
  const std::string& word = rule.expression.names()[node.index];
  const auto found = names_.find(word);
  if (found == names_.end()) rule.expression.tree().fail(fmt::format("'{}' has no value", word));
  const Name& name = found->second;
  if (std::exchange(rule.bindings[node.index], name.slot) == name.slot) return;
  if (name.axis) rule.axes.set(*name.axis);
  if (name.define) {
    rule.axes |= name.define->axes;
    rule.defines.push_back(name.define);
  }
}

void Model::order_conditions() {
  Rules waiting = checks([](std::size_t) { return false; });
  AxisSet unsettled;
  for (const Rule* rule : waiting) unsettled.set(rule->subject);
  // The reader has refused cycles, so each pass finds some that wait only for their own axis.
  for (auto next = waiting.begin(); next != waiting.end();) {
    const auto ready = std::find_if(next, waiting.end(), [&](const Rule* rule) {
      return (rule->axes & unsettled).count() == 1;
    });
    if (ready != waiting.end()) std::iter_swap(next, ready);
    unsettled.reset((*next++)->subject);
  }
  conditions_ = with_defines(waiting);
}

void Model::prepare_forecasts() {
  constexpr std::size_t fewest_axes = 3, most_defines = 32;
  bounds_.resize(texts_.size());
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    const auto values =
        std::span(axes_[axis].values).subspan(ranges_[axis].first, ranges_[axis].count);
    bounds_[axis] = bounds_of(Datum::of(values[0]));
    for (const Value& value : values)
      bounds_[axis] = hull(bounds_[axis], bounds_of(Datum::of(value)));
  }
  for (Rule& rule : rules_) {
    if (rule.kind != Rule::Kind::constraint || rule.axes.count() < fewest_axes) continue;
    if (Rules chain = with_defines({&rule}); chain.size() <= most_defines)
      rule.forecast = std::move(chain);
  }
}

Point Model::defaults() const {
  Point point = defaults_;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    if (!ranges_[axis].holds(point[axis])) point[axis] = ranges_[axis].first;
  }
  return point;
}

Rules Model::checks(const std::function<bool(std::size_t)>& wanted) const {
  Rules found;
  for (const Rule& rule : rules_) {
    if (rule.kind == Rule::Kind::condition ||
        (rule.kind == Rule::Kind::constraint && wanted(rule.subject))) {
      found.push_back(&rule);
    }
  }
  return found;
}

Rules Model::checks() const {
  return checks([](std::size_t) { return true; });
}

Rules Model::with_defines(const Rules& wanted) {
  Rules ordered;
  std::set<const Rule*> seen;
  const auto add = [&](const auto& self, const Rule* rule) -> void {
    if (!seen.insert(rule).second) return;
    for (const Rule* define : rule->defines) self(self, define);
    ordered.push_back(rule);
  };
  for (const Rule* rule : wanted) add(add, rule);
  return ordered;
}

void Model::bind(const Point& point) {
  for (std::size_t axis = 0; axis < point.size(); ++axis) bind(axis, point[axis]);
}

Datum Model::evaluate(const Rule& rule) {
  return evaluator_.run(rule.expression.tree(), *rule.node, rule.bindings);
}

void Model::compute(const Rule& define) {
  Datum& slot = slots_[define.subject];
  std::string& text = texts_[define.subject];
  try {
    slot = evaluate(define);
    if (slot.is_list()) define.expression.tree().fail("a define cannot be a list");
    if (slot.is_string()) slot = Datum(&(text = *slot.string));
  } catch (const InputError& error) {
    // Reading a failed define repeats its message, which must not grow along a chain of them.
    const auto failed = std::find_if(define.defines.begin(), define.defines.end(), [&](auto* read) {
      return slots_[read->subject].kind == Datum::Kind::missing;
    });
    text = failed == define.defines.end() ? error.what() : texts_[(*failed)->subject];
    slot = Datum::missing(&text);
    steps_ += cost_of_exception;
  }
}

bool Model::holds(const Rule& rule) {
  const bool truth = evaluate(rule).truth();
  if (rule.kind == Rule::Kind::constraint) return truth;
  const std::size_t axis = rule.subject;
  return truth ? point_[axis] < listed_[axis] : point_[axis] == defaults_[axis];
}

const Rule* Model::apply(const Rules& rules, std::exception_ptr& error) {
  for (const Rule* rule : rules) {
    if (rule->kind == Rule::Kind::define) {
      compute(*rule);
      continue;
    }
    try {
      if (!holds(*rule)) return rule;
    } catch (const InputError&) {
      if (!error) error = std::current_exception();
      steps_ += cost_of_exception;
    }
  }
  return nullptr;
}

const Rule* Model::foresee(const Rules& rules, const AxisSet& bound) {
  if (rules.empty()) return nullptr;
  const Rule* current = nullptr;
  const auto bounds_of_name = [&](std::uint32_t name) {
    const auto slot = static_cast<std::size_t>(current->bindings[name] - slots_.data());
    const bool known = slot >= bounds_.size() || (slot < axes_.size() && bound[slot]);
    return known ? bounds_of(slots_[slot]) : bounds_[slot];
  };
  BoundsEvaluator evaluator(std::cref(bounds_of_name));
  const auto lost = std::find_if(rules.begin(), rules.end(), [&](const Rule* rule) {
    for (const Rule* link : rule->forecast) {
      current = link;
      if (link != rule) bounds_[link->subject] = evaluator.value(*link->node);
    }
    return evaluator.truth(*rule->node) == false;
  });
  steps_ += evaluator.steps();
  return lost == rules.end() ? nullptr : *lost;
}

void Model::settle() {
  for (const Rule* rule : conditions_) {
    if (rule->kind == Rule::Kind::define) {
      compute(*rule);
      continue;
    }
    const std::size_t axis = rule->subject;
    try {
      if (!evaluate(*rule).truth()) {
        bind(axis, defaults_[axis]);
      } else if (point_[axis] >= listed_[axis]) {
        bind(axis, 0);
      }
    } catch (const InputError&) {
      steps_ += cost_of_exception;  // broken_rule() reports it, unless a constraint excuses it
    }
  }
}

const Rule* Model::broken_rule() {
  std::exception_ptr error;
  const Rule* broken = apply(all_, error);
  if (!broken && error) std::rethrow_exception(error);
  return broken;
}

}  // namespace varitune::solving
