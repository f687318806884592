#include "tools/arrays/inference.hpp"

#include <algorithm>

namespace varitune {
namespace {

/// An expression of the space, and what the call says that it comes to.
struct Equation {
  const Expression* expression;
  Value result;
};

class Inference {
 public:
  Inference(const Space& space, const CallForm& form, const Call& call)
      : space_(space), known_(call.problem) {
    space.complete(known_);  // refuses unknown names
    for (std::size_t slot = 0; slot < form.slots.size(); ++slot) {
      if (!form.slots[slot].gives_problem || call.number(slot) == nullptr) continue;
      const std::vector<Expression>& lanes = number_expressions(space, form.slots[slot]);
      if (lanes.size() == 1) equations_.push_back({lanes.data(), *call.number(slot)});
    }
    for (std::size_t slot = 0; slot < form.slots.size(); ++slot) {
      if (!form.slots[slot].is_array) continue;
      const spec::Argument& argument = space.arguments[form.slots[slot].argument];
      const Array* array = call.array(slot);
      if (array) add(argument.buffer(), *array);
      const Value* flag =
          argument.when ? space.problems.front().find(argument.when->text()) : nullptr;
      if (flag && flag->is_bool()) equations_.push_back({&*argument.when, array != nullptr});
    }
  }

  Problem solve() {
    for (const auto& [expression, result] : equations_) {
      const std::string& name = expression->text();
      if (space_.is_problem_value(name) && !known_.find(name)) known_.set(name, result);
    }
    while (std::ranges::any_of(equations_, [&](const Equation& each) { return invert(each); })) {
    }
    Problem ordered;
    for (const auto& [name, value] : space_.complete(known_)) {
      const auto agrees = [&, &name = name, &value = value](const Problem& listed) {
        return listed.at(name) == value;
      };
      if (known_.find(name) || std::ranges::all_of(space_.problems, agrees))
        ordered.set(name, value);
    }
    return ordered;
  }

 private:
  void add(const spec::Buffer& buffer, const Array& array) {
    std::uint32_t lanes = 1;
    for (const Problem& listed : space_.problems) {
      Problem problem = listed;
      for (const auto& [name, value] : known_) problem.set(name, value);
      const ElementType type =
          ElementType::parse(substitute(buffer.type, space_.scope(problem, {}), space_.file));
      if (type.scalar() != array.type.scalar()) continue;
      lanes = type.lanes;
      for (const std::string& text : placeholders(buffer.type)) {
        for (const std::string& name : space_.problem_values_read({text, space_.file})) {
          known_.set(name, problem.at(name));
        }
      }
      break;
    }
    Shape shape = scalar_shape(array.type, array.shape);
    if (lanes > 1 && !shape.empty()) {
      shape.back() /= lanes;
      if (shape.back() == 1) shape.pop_back();
    }
    const std::optional<Shape> extents = folded(shape, buffer.shape.size());
    for (std::size_t i = 0; extents && i < extents->size(); ++i) {
      equations_.push_back({&buffer.shape[i], (*extents)[i]});
    }
  }

  /// Solves for a single unknown, as in `n + 2` or `3 * width`, where just one value will do.
  bool invert(const Equation& equation) {
    std::vector<std::string> unknown = space_.problem_values_read(*equation.expression);
    std::erase_if(unknown, [&](const std::string& name) { return known_.find(name) != nullptr; });
    if (unknown.size() != 1 || !space_.problems.front().at(unknown[0]).is_integer()) return false;
    Problem problem = space_.complete(known_);
    const auto at = [&](std::int64_t value) -> std::optional<Value> {
      problem.set(unknown[0], value);
      try {
        return equation.expression->evaluate(space_.scope(problem, {}));
      } catch (const InputError&) {
        return std::nullopt;
      }
    };
    std::int64_t low = 0, high = std::int64_t{1} << 40;
    while (low < high) {
      const std::int64_t middle = low + (high - low) / 2;
      const std::optional<Value> result = at(middle);
      if (result && *result < equation.result) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (at(low) != equation.result || at(low + 1) == equation.result) return false;
    known_.set(unknown[0], low);
    return true;
  }

  const Space& space_;
  Problem known_;
  std::vector<Equation> equations_;  // numbers first, so that a wrong array is the one blamed
};

}  // namespace

Problem infer_problem(const Space& space, const CallForm& form, const Call& call) {
  return Inference(space, form, call).solve();
}

std::optional<Shape> folded(const Shape& shape, std::size_t rank) {
  if (rank == 0 || shape.size() + (rank == 1) < rank) return std::nullopt;
  const auto kept = shape.end() - static_cast<std::ptrdiff_t>(rank - 1);
  Shape extents{element_count({shape.begin(), kept})};
  extents.insert(extents.end(), kept, shape.end());
  return extents;
}

Shape scalar_shape(ElementType type, Shape shape) {
  if (type.lanes > 1) shape.push_back(type.lanes);
  return shape;
}

}  // namespace varitune
