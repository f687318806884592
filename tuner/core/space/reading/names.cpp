#include "core/space/reading/names.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <varitune/error.hpp>

#include "core/space/language/tokens.hpp"
#include "core/space/language/tree.hpp"
#include "core/space/limits.hpp"
#include "core/space/space.hpp"
#include "core/support/text.hpp"

namespace varitune::reading {
namespace {

class Sorter {
 public:
  explicit Sorter(const std::vector<Dependent>& all) : all_(all), states_(all.size()) {
    for (std::size_t i = 0; i < all.size(); ++i) positions_.emplace(all[i].name, i);
    for (std::size_t i = 0; i < all.size(); ++i) visit(i);
  }

  std::vector<std::size_t> order;

 private:
  enum class State { unseen, open, done };

  void visit(std::size_t i) {
    if (states_[i] == State::done) return;
    path_.push_back(all_[i].name);
    if (states_[i] == State::open) {
      path_.erase(path_.begin(), std::find(path_.begin(), path_.end(), all_[i].name));
      throw InputError(fmt::format("{}: '{}' depends on itself, in the cycle {}", all_[i].place,
                                   all_[i].name, join(path_, " -> ")));
    }
    states_[i] = State::open;
    for (const std::string& name : all_[i].reads) {
      if (const auto found = positions_.find(name); found != positions_.end()) visit(found->second);
    }
    states_[i] = State::done;
    path_.pop_back();
    order.push_back(i);
  }

  const std::vector<Dependent>& all_;
  std::vector<State> states_;
  std::map<std::string, std::size_t> positions_;
  std::vector<std::string> path_;
};

Expression nameless(const Field& field) {
  Expression expression = field.expression();
  if (!expression.names().empty()) {
    expression.tree().fail(
        fmt::format("a constant is needed here, so it cannot name '{}'", expression.names()[0]));
  }
  return expression;
}

}  // namespace

Names::Names() : tuned_(std::make_shared<std::map<std::string, bool>>()) {
  for (const auto& entry : device_values({})) add(entry.first, false);
}

void Names::add(const std::string& name, bool tuned) { (*tuned_)[name] = tuned; }

Names Names::with(std::set<std::string> more) const {
  Names all = *this;
  all.local_.merge(more);
  return all;
}

Names Names::untuned(std::string reason) const {
  Names fewer = *this;
  fewer.untuned_reason_ = std::move(reason);
  return fewer;
}

std::optional<std::string> Names::objection(const std::string& name) const {
  if (local_.contains(name)) return std::nullopt;
  if (knows(name)) {
    if (!is_tuned(name) || untuned_reason_.empty()) return std::nullopt;
    return fmt::format("'{}' varies with the parameters, but {}", name, untuned_reason_);
  }
  if (name == "kernel.blocks_per_sm") return "'kernel.blocks_per_sm' is known only in a grid";
  std::vector<std::string> known(local_.begin(), local_.end());
  for (const auto& entry : *tuned_) known.push_back(entry.first);
  return unknown("name", name, known);
}

void Names::check(const Expression& expression) const {
  for (const std::string& name : expression.names()) {
    if (const auto cause = objection(name)) expression.tree().fail(*cause);
  }
}

Expression Names::expression(const Field& field) const {
  Expression result = field.expression();
  check(result);
  return result;
}

std::optional<Expression> Names::optional(const Field& object, std::string_view key) const {
  const std::optional<Field> field = object.find(key);
  return field ? std::optional(expression(*field)) : std::nullopt;
}

std::vector<Expression> Names::expressions(const Field& field, std::size_t most) const {
  std::vector<Expression> all;
  for (const Field& each : field.one_or_more(most)) all.push_back(expression(each));
  return all;
}

std::string Names::text(const Field& field) const {
  for (const std::string& name : placeholders(field.string())) {
    if (const auto cause = objection(name)) {
      field.fail(fmt::format("in \"{}\": {}", language::abridge(field.string()), *cause));
    }
  }
  return field.string();
}

std::string Names::word(const Field& field) const {
  if (trim(field.string()).empty()) field.fail("it is empty");
  return text(field);
}

void check_name(const Field& member) {
  const std::string& name = member.key();
  if (language::is_keyword(name)) {
    member.fail(fmt::format("'{}' is a keyword of expressions, so it cannot be a name", name));
  }
  if (!language::is_identifier(name) || name.size() > limits::name_bytes) {
    member.fail(fmt::format("a name is up to {} letters, digits and '_', with no digit first",
                            limits::name_bytes));
  }
}

Value constant(const Field& field) { return nameless(field).evaluate({}); }
std::uint64_t constant_size(const Field& field) { return nameless(field).evaluate_size({}); }

std::vector<std::size_t> dependency_order(const std::vector<Dependent>& all) {
  return Sorter(all).order;
}

}  // namespace varitune::reading
