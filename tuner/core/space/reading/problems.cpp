#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/space/language/tree.hpp"
#include "core/space/limits.hpp"
#include "core/space/reading/parts.hpp"
#include "core/support/text.hpp"

namespace varitune::reading {
namespace {

/// What one name of a problem may be: literals, expressions and ranges.
struct Choices {
  std::string name;
  std::vector<std::variant<Expression, Extent>> alternatives;
};

Extent read_extent(const Field& field, const std::string& name) {
  constexpr std::uint64_t largest = std::uint64_t{1} << 52;
  field.allow(keys_of("range"));
  const std::vector<Field> bounds = field.at("range").elements();
  if (bounds.size() != 2)
    field.at("range").expected("the least size and the greatest, as [8, 2048]");
  const auto whole = [](const Field& number) {
    if (constant_size(number) > largest) number.expected("a size of at most 2**52");
    return static_cast<std::int64_t>(constant_size(number));
  };
  const std::optional<Field> step = field.find("step");
  Extent extent{name, whole(bounds[0]), whole(bounds[1]), step ? whole(*step) : 1};
  if (extent.low > extent.high)
    field.at("range").fail("the range is empty: the least size comes first");
  if (extent.step == 0) step->expected("a step of at least 1");
  return extent;
}

Expression read_alternative(const Field& field, const std::vector<std::string>& siblings) {
  if (!field.is_object()) return Expression(field.value(), field.place());
  if (!field.find("expression")) field.allow(keys_of_any({"computed", "range"}));
  if (field.find("step")) field.at("range");
  field.allow(keys_of("computed"));
  Expression expression = field.at("expression").expression();
  for (const std::string& name : expression.names()) {
    if (std::find(siblings.begin(), siblings.end(), name) != siblings.end()) continue;
    expression.tree().fail(unknown("name", name, siblings) +
                           ": a problem's value may name only its other values");
  }
  return expression;
}

/// Expands one entry of `problems` as a product, with later names changing faster.
class Expansion {
 public:
  Expansion(const Field& entry, const Path& folder) : entry_(entry), scope_{.folder = folder} {
    const std::vector<Field> members = entry.members(limits::problem_values);
    std::vector<std::string> names;
    for (const Field& member : members) {
      check_name(member);
      names.push_back(member.key());
      scope_.values.set(member.key(), {});  // fixes the order
    }
    std::vector<Choices> written;
    std::vector<Dependent> dependents;
    for (const Field& member : members) {
      written.push_back({member.key()});
      std::vector<std::string> reads;
      for (const Field& field : member.one_or_more(limits::problems)) {
        if (field.is_object() && field.find("range")) {
          written.back().alternatives.emplace_back(read_extent(field, member.key()));
          continue;
        }
        const Expression read = read_alternative(field, names);
        written.back().alternatives.emplace_back(read);
        reads.insert(reads.end(), read.names().begin(), read.names().end());
      }
      dependents.push_back({member.key(), member.place(), std::move(reads)});
    }
    for (const std::size_t i : dependency_order(dependents)) choices_.push_back(written[i]);
  }

  void append_to(Space& space, std::size_t level = 0) {
    if (level == choices_.size()) return append_one(space);
    const std::string& name = choices_[level].name;
    for (const auto& alternative : choices_[level].alternatives) {
      const ProblemRange before = range_;
      std::vector<Value> values;
      if (const auto* extent = std::get_if<Extent>(&alternative)) {
        range_.extents.push_back(*extent);
        values = {extent->middle()};
      } else {
        values = evaluate(name, std::get<Expression>(alternative));
      }
      for (const Value& value : values) {
        scope_.values.set(name, value);
        append_to(space, level + 1);
      }
      range_ = before;
    }
  }

 private:
  std::vector<Value> evaluate(const std::string& name, const Expression& expression) {
    std::vector<Value> values = expression.evaluate_list(scope_);
    if (values.empty()) expression.tree().fail("the list is empty");
    for (const Value& value : values) check_value(value, expression.place());
    const auto is_ranged = [&](const std::string& read) {
      return std::ranges::count(range_.extents, read, &Extent::name) > 0 ||
             std::ranges::any_of(range_.computed, [&](auto& each) { return each.first == read; });
    };
    if (std::ranges::none_of(expression.names(), is_ranged)) return values;
    if (values.size() > 1) expression.tree().fail("it reads a range, so it has to give one value");
    range_.computed.emplace_back(name, expression);
    return {expression.evaluate(scope_)};
  }

  void append_one(Space& space) {
    if (space.problems.size() == limits::problems) {
      entry_.fail(fmt::format("there are more than {}", plural(limits::problems, "problem")));
    }
    if (range_.extents.size() > limits::ranged_values) {
      entry_.fail(fmt::format("a problem has at most {}", plural(limits::ranged_values, "range")));
    }
    space.problems.push_back(range_.middle = scope_.values);
    if (!range_.extents.empty()) space.ranges.push_back(range_);
  }

  const Field& entry_;
  Scope scope_;
  std::vector<Choices> choices_;  // in dependency order
  ProblemRange range_;            // of the problem in hand
};

/// Lookups and expressions rely on every problem having the same names.
void check_same_names(const Field& entry, const Problem& first) {
  std::vector<std::string> names;
  for (const auto& value : first) names.push_back(value.first);
  constexpr std::string_view rule = "every problem has the same names as the first";
  for (const Field& member : entry.members()) {
    if (!first.find(member.key())) {
      member.fail(fmt::format("{}: {}", unknown("name", member.key(), names), rule));
    }
  }
  for (const std::string& name : names) {
    if (!entry.find(name)) entry.fail(fmt::format("'{}' is missing: {}", name, rule));
  }
}

}  // namespace

void read_problems(const Field& root, Space& space) {
  std::vector<Problem>& problems = space.problems;
  if (const auto list = root.find("problems")) {
    for (const Field& entry : list->is_object() ? std::vector{*list} : list->elements()) {
      if (!problems.empty()) check_same_names(entry, problems.front());
      Expansion(entry, space.folder).append_to(space);
    }
  }
  if (problems.empty()) problems.emplace_back();
  std::set<std::string> seen;
  std::erase_if(problems, [&](const Problem& each) { return !seen.insert(each.key()).second; });
}

}  // namespace varitune::reading
