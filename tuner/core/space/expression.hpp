// The expression language of space files: Python's rules, without running Python.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <varitune/value.hpp>

#include "core/support/files.hpp"

namespace varitune {

/// The names that an expression may use. A dotted name, such as `device.arch`, is one name.
struct Scope {
  Values values;
  /// Names that stand for lists, such as a reference's output in `count[0]`. Optional.
  std::function<std::optional<std::vector<Value>>(std::string_view name)> lists;
  /// What `file_shape` resolves paths against.
  Path folder;
};

/// A parsed expression: immutable, cheap to copy, and safe to evaluate on several threads.
/// Every InputError that it throws starts with its place and quotes its text.
class Expression {
 public:
  /// `place` is for messages: "blur.json:12:18: constraints[0]".
  Expression(std::string text, std::string place);
  explicit Expression(const Value& literal = {}, std::string place = {});

  const std::string& text() const;
  const std::string& place() const;
  /// The names that it reads, each once.
  const std::vector<std::string>& names() const;

  Value evaluate(const Scope& scope) const;
  /// A scalar result counts as a list of one.
  std::vector<Value> evaluate_list(const Scope& scope) const;
  bool holds(const Scope& scope) const;
  /// A whole number that is not negative.
  std::uint64_t evaluate_size(const Scope& scope) const;
  /// Calls `take(i, value)` with `name` bound to each i in [0, count): for fills of many elements.
  void tabulate(const Scope& scope, const std::string& name, std::uint64_t count,
                const std::function<void(std::uint64_t, const Value&)>& take) const;

  struct Tree;
  /// For the solver, which binds names to slots once and evaluates millions of times.
  const Tree& tree() const { return *tree_; }

 private:
  std::shared_ptr<const Tree> tree_;
};

}  // namespace varitune
