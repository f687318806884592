#include "core/space/expression.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <forward_list>

#include <varitune/error.hpp>

#include "core/space/language/evaluator.hpp"
#include "core/space/limits.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

using language::Datum;

std::string quote(std::string_view text) {
  std::string quoted = "'";
  for (const char c : text) {
    if (c == '\'' || c == '\\') quoted += '\\';
    quoted += c;
  }
  return quoted + '\'';
}

/// A tree with its names looked up in a scope.
class Evaluation {
 public:
  Evaluation(const Expression::Tree& tree, const Scope& scope, std::string_view variable = {})
      : tree_(tree), evaluator_(scope.folder) {
    data_.reserve(tree.names.size());
    for (const std::string& name : tree.names) {
      bindings_.push_back(name == variable ? &variable_ : &data_.emplace_back(find(name, scope)));
    }
  }

  void set_variable(std::uint64_t value) { variable_.integer = value; }

  /// Evaluates, and gives what `convert` makes of the result.
  template <typename Convert>
  auto run(Convert convert) {
    const Datum result = evaluator_.run(tree_, tree_.root, bindings_);
    try {
      return convert(result);
    } catch (const InputError& error) {
      tree_.fail(error.what() + language::describe_names(tree_, bindings_));
    }
  }

 private:
  Datum find(const std::string& name, const Scope& scope) {
    if (const Value* value = scope.values.find(name)) return Datum::of(*value);
    if (auto values = scope.lists ? scope.lists(name) : std::nullopt) {
      Datum::List& list = lists_.emplace_front();
      for (const Value& value : values_.emplace_front(std::move(*values))) {
        list.push_back(Datum::of(value));
      }
      return Datum(&list);
    }
    return Datum::missing(&reasons_.emplace_front(fmt::format("'{}' has no value", name)));
  }

  const Expression::Tree& tree_;
  language::Evaluator evaluator_;
  Datum variable_;
  std::vector<Datum> data_;
  std::vector<const Datum*> bindings_;
  std::forward_list<std::vector<Value>> values_;
  std::forward_list<Datum::List> lists_;
  std::forward_list<std::string> reasons_;
};

Value to_value(const Datum& datum) { return datum.value(); }

}  // namespace

void Expression::Tree::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}{}in \"{}\": {}", place, place.empty() ? "" : ": ",
                               language::abridge(text), cause));
}

Expression::Expression(std::string text, std::string place) {
  const auto tree = std::make_shared<Tree>();
  tree->text = std::move(text);
  tree->place = std::move(place);
  try {
    language::parse(*tree);
  } catch (const InputError& error) {
    tree->fail(error.what());
  }
  tree_ = tree;
}

Expression::Expression(const Value& literal, std::string place) {
  const auto tree = std::make_shared<Tree>();
  tree->text = literal.is_string() ? quote(literal.as_string()) : literal.text();
  tree->place = std::move(place);
  tree->root.constant = literal.is_string()
                            ? Datum(&tree->strings.emplace_back(literal.as_string()))
                            : Datum::of(literal);
  tree_ = tree;
}

const std::string& Expression::text() const { return tree_->text; }
const std::string& Expression::place() const { return tree_->place; }
const std::vector<std::string>& Expression::names() const { return tree_->names; }

Value Expression::evaluate(const Scope& scope) const {
  return Evaluation(*tree_, scope).run(to_value);
}

std::vector<Value> Expression::evaluate_list(const Scope& scope) const {
  return Evaluation(*tree_, scope).run([](const Datum& result) {
    if (!result.is_list()) return std::vector{result.value()};
    std::vector<Value> values;
    values.reserve(result.list->size());
    // Elements share their strings until here, so `['x' * 10**6] * 10**6` has cost nothing yet.
    std::size_t characters = 0;
    for (const Datum& element : *result.list) {
      if (element.is_string()) characters += element.string->size();
      if (characters > limits::file_bytes) {
        throw InputError("its strings are longer than " + format_bytes(limits::file_bytes));
      }
      values.push_back(element.value());
    }
    return values;
  });
}

bool Expression::holds(const Scope& scope) const {
  return Evaluation(*tree_, scope).run([](const Datum& result) { return result.truth(); });
}

std::uint64_t Expression::evaluate_size(const Scope& scope) const {
  return Evaluation(*tree_, scope).run([](const Datum& result) {
    if (result.whole() < 0) throw InputError(result.text() + " is negative, and this is a size");
    return result.value().as_uint();
  });
}

void Expression::tabulate(const Scope& scope, const std::string& name, std::uint64_t count,
                          const std::function<void(std::uint64_t, const Value&)>& take) const {
  Evaluation evaluation(*tree_, scope, name);
  for (std::uint64_t i = 0; i < count; ++i) {
    evaluation.set_variable(i);
    take(i, evaluation.run(to_value));
  }
}

}  // namespace varitune
