#include "core/space/formulas.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <varitune/error.hpp>

#include "core/space/language/evaluator.hpp"

namespace varitune {
namespace {

constexpr const char* blocks_per_sm_name = "kernel.blocks_per_sm";

/// The condition for a parameter's value to be among its listed ones.
std::string is_listed(const spec::Parameter& parameter, const Value& value) {
  if (const auto* list = std::get_if<Expression>(&parameter.values)) {
    return fmt::format("{} in ({})", parameter.name, list->text());
  }
  return std::ranges::count(std::get<std::vector<Value>>(parameter.values), value) > 0 ? "True"
                                                                                       : "False";
}

}  // namespace

std::vector<const Value*> view_of(const Space& space, const Problem& problem) {
  std::vector<const Value*> view;
  for (const auto& [name, listed] : space.problems.front()) view.push_back(problem.find(name));
  return view;
}

std::vector<Expression> size_conditions(const Space& space, const DeviceInfo& device,
                                        const Configuration& configuration) {
  const auto varies = [&](const Expression& each) {
    return !space.problem_values_read(each).empty();
  };
  std::vector<Expression> conditions;
  std::ranges::copy_if(space.constraints, std::back_inserter(conditions), varies);
  for (const spec::Parameter& parameter : space.parameters) {
    const auto* list = std::get_if<Expression>(&parameter.values);
    const Value* value = configuration.find(parameter.name);
    const bool list_varies = list && varies(*list);
    if (!value || !(list_varies || (parameter.when && varies(*parameter.when)))) continue;
    const bool is_stated_default = parameter.default_value == *value;
    std::string text = is_listed(parameter, *value);
    if (parameter.when) {
      std::string is_default = is_stated_default ? "True" : "False";
      if (!parameter.default_value && list_varies) {
        is_default = fmt::format("{} == ({})[0]", parameter.name, list->text());
      } else if (!parameter.default_value && parameter.list(space.scope({}, device))[0] == *value) {
        is_default = "True";
      }
      text = fmt::format("({}) if ({}) else {}", text, parameter.when->text(), is_default);
    } else if (is_stated_default) {
      continue;
    }
    conditions.emplace_back(text, parameter.place);
  }
  return conditions;
}

Formulas::Formulas(const Space& space, const DeviceInfo& device, const Configuration& configuration)
    : space_(space), constants_(space.scope({}, device, configuration)) {
  for (const auto& [name, value] : space.problems.front()) names_.push_back(name);
  occupancy_slot_ = names_.size();
  names_.emplace_back(blocks_per_sm_name);
  slots_.resize(names_.size(), language::Datum(language::Integer{1}));
}

bool Formulas::varies(const Expression& expression) const {
  return !space_.problem_values_read(expression).empty();
}

Formulas::Id Formulas::add(const Expression& expression) {
  Formula formula{expression};
  if (!varies(expression) && std::ranges::count(expression.names(), blocks_per_sm_name) == 0) {
    formula.constant = language::Datum::of(folded_.emplace_back(expression.evaluate(constants_)));
  } else if (expression.text().find("file_shape") != std::string::npos) {
    expression.tree().fail("it reads a file");
  } else {
    for (const std::string& name : expression.names()) formula.slots.push_back(slot_of(name));
  }
  formulas_.push_back(std::move(formula));
  return formulas_.size() - 1;
}

std::size_t Formulas::slot_of(const std::string& name) {
  if (const auto known = std::ranges::find(names_, name); known != names_.end()) {
    return known - names_.begin();
  }
  language::Datum datum;
  if (const Value* constant = constants_.values.find(name)) {
    datum = language::Datum::of(*constant);
  } else {
    const auto define = std::ranges::find(space_.defines, name, &spec::Define::name);
    if (define == space_.defines.end()) throw InputError(fmt::format("'{}' has no value", name));
    const Id formula = add(define->value);
    defines_.emplace_back(slots_.size(), formula);
  }
  names_.push_back(name);
  slots_.push_back(datum);
  return slots_.size() - 1;
}

struct Formulas::Evaluation::Workspace {
  language::Evaluator evaluator{{}};
  std::vector<language::Datum> slots;
  std::vector<const language::Datum*> bindings;
  std::deque<std::string> strings;  // the defines', which the evaluator would not keep
};

Formulas::Evaluation::Evaluation(const Formulas& formulas, ProblemView problem)
    : formulas_(formulas), workspace_([]() -> Workspace& {
        thread_local Workspace workspace;
        return workspace;
      }()) {
  workspace_.slots = formulas.slots_;
  for (std::size_t i = 0; i < problem.size(); ++i)
    workspace_.slots[i] = language::Datum::of(*problem[i]);
  if (!workspace_.strings.empty()) workspace_.strings.clear();
  for (const auto& [slot, formula] : formulas.defines_) {
    language::Datum& datum = workspace_.slots[slot] = run(formula);
    if (datum.is_string()) datum.string = &workspace_.strings.emplace_back(*datum.string);
  }
}

void Formulas::Evaluation::set_blocks_per_sm(int blocks) {
  workspace_.slots[formulas_.occupancy_slot_].integer = blocks;
}

std::uint64_t Formulas::Evaluation::size(Id id) {
  const language::Integer whole = run(id).whole();
  if (whole < 0 || whole > UINT64_MAX)
    formulas_.formulas_[id].expression.tree().fail("it is no size");
  return static_cast<std::uint64_t>(whole);
}

language::Datum Formulas::Evaluation::run(Id id) {
  const Formula& formula = formulas_.formulas_[id];
  if (formula.constant) return *formula.constant;
  workspace_.bindings.clear();
  for (const std::size_t slot : formula.slots)
    workspace_.bindings.push_back(&workspace_.slots[slot]);
  const Expression::Tree& tree = formula.expression.tree();
  return workspace_.evaluator.run(tree, tree.root, workspace_.bindings);
}

SizeConditions::SizeConditions(const Space& space, const DeviceInfo& device,
                               const Configuration& configuration)
    : formulas_(space, device, configuration) {
  for (const Expression& each : size_conditions(space, device, configuration)) {
    conditions_.push_back(formulas_.add(each));
  }
}

bool SizeConditions::hold(ProblemView problem) const {
  if (conditions_.empty()) return true;
  try {
    Formulas::Evaluation at(formulas_, problem);
    return std::ranges::all_of(conditions_, [&](Formulas::Id id) { return at.holds(id); });
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace varitune
