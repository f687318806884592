// Which names an expression or a `{X}` may use where it stands.
#pragma once

#include <map>
#include <set>

#include "core/space/reading/field.hpp"

namespace varitune::reading {

class Names {
 public:
  /// Knows the `device.*` names.
  Names();

  /// `tuned`: its value depends on a parameter. Copies see the name too.
  void add(const std::string& name, bool tuned);
  bool knows(const std::string& name) const { return tuned_->contains(name); }
  bool is_tuned(const std::string& name) const { return tuned_->at(name); }

  /// These names and some more, such as a fill's `i`, which hide any that they equal.
  Names with(std::set<std::string> more) const;
  /// These names, of which those that depend on a parameter are refused for the reason given.
  Names untuned(std::string reason) const;

  void check(const Expression& expression) const;
  /// These read a field and check the names in it.
  Expression expression(const Field& field) const;
  std::optional<Expression> optional(const Field& object, std::string_view key) const;
  std::vector<Expression> expressions(const Field& field, std::size_t most) const;
  std::string text(const Field& field) const;
  /// As `text`, but not empty.
  std::string word(const Field& field) const;

 private:
  std::optional<std::string> objection(const std::string& name) const;

  std::shared_ptr<std::map<std::string, bool>> tuned_;
  std::set<std::string> local_;
  std::string untuned_reason_;
};

/// Checks that a member's key can name a value in expressions and a macro.
void check_name(const Field& member);

/// The value of an expression that uses no names.
Value constant(const Field& field);
/// The same, as a whole number that is not negative.
std::uint64_t constant_size(const Field& field);

/// Something with a name, which reads other names.
struct Dependent {
  std::string name;
  std::string place;
  std::vector<std::string> reads;
};

/// The positions in `all`, each after those that it reads and otherwise in order. A cycle is an
/// InputError.
std::vector<std::size_t> dependency_order(const std::vector<Dependent>& all);

}  // namespace varitune::reading
