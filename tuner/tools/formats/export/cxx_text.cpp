#include "tools/formats/export/cxx_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <varitune/error.hpp>

#include "core/space/language/evaluator.hpp"
#include "core/support/text.hpp"

namespace varitune::cxx {
namespace {

constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t"
    " char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr"
    " constinit continue decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " return short signed sizeof static static_assert static_cast struct switch template this"
    " thread_local throw true try typedef typeid typename union unsigned using virtual void "
    "volatile"
    " wchar_t while xor xor_eq ";

constexpr const char* type_names[] = {"bool",   "int",        "long long", "unsigned long long",
                                      "double", "const char*"};

Type type_of(const Value& value) {
  if (value.is_bool()) return Type::boolean;
  if (value.is_string()) return Type::string;
  if (value.is_real()) return Type::real;
  if (Value(INT64_MAX) < value) return Type::uint64;
  return value < Value(INT32_MIN) || Value(INT32_MAX) < value ? Type::int64 : Type::int32;
}

std::string literal(const Value& value, Type type) {
  switch (type) {
    case Type::boolean: return value.text();
    case Type::string: return string_literal(value.text());
    case Type::real: return Value(value.as_double()).text();
    case Type::uint64: return fmt::format("{}ULL", value.as_uint());
    default:
      return value == Value(INT64_MIN) ? fmt::format("{} - 1", INT64_MIN + 1)
                                       : std::to_string(value.as_int());
  }
}

struct Untranslatable {};

class ExpressionWriter {
 public:
  using Node = language::Node;
  using Op = language::Op;

  ExpressionWriter(const Space& space, const Expression& expression, const Scope& constants)
      : space_(space), tree_(expression.tree()), constants_(constants) {
    for (const std::string& name : tree_.names) {
      const Value* value = constants.values.find(name);
      bindings_.push_back(&data_.emplace_back(value ? language::Datum::of(*value)
                                                    : language::Datum::missing(&name)));
    }
  }

  /// `as_truth` says that only its truth counts, without which `and` and `or` differ from C++'s.
  std::string text(const Node& node, bool as_truth = false) {
    if (const auto constant = fold(node)) {
      if (as_truth) return constant->truth() ? "true" : "false";
      return whole(*constant);
    }
    const auto operand = [&](std::size_t i) { return text(node.operands[i]); };
    const auto infix = [&](const char* sign) {
      return fmt::format("({} {} {})", operand(0), sign, operand(1));
    };
    switch (node.op) {
      case Op::name: return name(tree_.names[node.index], as_truth);
      case Op::add: return infix("+");
      case Op::subtract: return infix("-");
      case Op::multiply: return infix("*");
      case Op::bit_and: return infix("&");
      case Op::negate: return "(-" + operand(0) + ")";
      case Op::floor_divide: return fmt::format("floor_div({}, {})", operand(0), operand(1));
      case Op::modulo: return fmt::format("modulo({}, {})", operand(0), operand(1));
      case Op::logical_not: return "!" + text(node.operands[0], true);
      case Op::conditional:
        return fmt::format("({} ? {} : {})", text(node.operands[0], true),
                           text(node.operands[1], as_truth), text(node.operands[2], as_truth));
      case Op::comparison: return comparison(node);
      case Op::call: return call(node);
      default: break;
    }
    if (!as_truth || (node.op != Op::logical_and && node.op != Op::logical_or))
      throw Untranslatable{};
    std::vector<std::string> parts;
    parts.reserve(node.operands.size());
    for (const Node& each : node.operands) parts.push_back(text(each, true));
    return '(' + join(parts, node.op == Op::logical_and ? " && " : " || ") + ')';
  }

 private:
  std::optional<language::Datum> fold(const Node& node) {
    try {
      return evaluator_.run(tree_, node, bindings_);
    } catch (const InputError&) {
      return std::nullopt;  // it reads a size
    }
  }

  static std::string whole(const language::Datum& datum) {
    if (!datum.is_whole() || datum.integer > INT64_MAX || datum.integer <= INT64_MIN)
      throw Untranslatable{};
    return fmt::format("{}LL", static_cast<std::int64_t>(datum.integer));
  }

  std::string name(const std::string& word, bool as_truth) const {
    if (space_.is_problem_value(word) && space_.problems.front().at(word).is_integer()) {
      return "(long long)p." + identifier(word);
    }
    const auto define = std::ranges::find(space_.defines, word, &spec::Define::name);
    if (define == space_.defines.end() || space_.is_problem_value(word)) throw Untranslatable{};
    return ExpressionWriter(space_, define->value, constants_)
        .text(define->value.tree().root, as_truth);
  }

  std::string comparison(const Node& node) {
    constexpr std::array signs{"==", "!=", "<", "<=", ">", ">="};
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < node.relations.size(); ++i) {
      const std::string left = text(node.operands[i]);
      if (const auto sign = static_cast<std::size_t>(node.relations[i]); sign < signs.size()) {
        parts.push_back(fmt::format("{} {} {}", left, signs[sign], text(node.operands[i + 1])));
        continue;
      }
      const std::optional<language::Datum> list = fold(node.operands[i + 1]);
      if (!list || !list->is_list()) throw Untranslatable{};
      std::string any = "false";
      for (const language::Datum& element : *list->list)
        any += fmt::format(" || {} == {}", left, whole(element));
      parts.push_back(
          fmt::format("{}({})", node.relations[i] == language::Relation::in ? "" : "!", any));
    }
    return '(' + join(parts, " && ") + ')';
  }

  std::string call(const Node& node) {
    constexpr std::pair<const char*, const char*> forms[] = {
        {"min", "least({0}, {1})"},
        {"max", "most({0}, {1})"},
        {"ceil_div", "(-floor_div(-{0}, {1}))"},
        {"round_up", "(-floor_div(-{0}, {1}) * {1})"}};
    for (const auto& [function, form] : forms) {
      if (node.operands.size() != 2 || node.index != language::find_function(function, 2)) continue;
      return fmt::format(fmt::runtime(form), '(' + text(node.operands[0]) + ')',
                         text(node.operands[1]));
    }
    throw Untranslatable{};
  }

  const Space& space_;
  const Expression::Tree& tree_;
  const Scope& constants_;
  language::Evaluator evaluator_{constants_.folder};
  std::deque<language::Datum> data_;
  std::vector<const language::Datum*> bindings_;
};

}  // namespace

std::string identifier(std::string name) {
  const auto is_foreign = [](char c) {
    return (c < '0' || c > '9') && (c < 'a' || c > 'z') && (c < 'A' || c > 'Z');
  };
  std::replace_if(name.begin(), name.end(), is_foreign, '_');
  return keywords.find(" " + name + " ") == std::string_view::npos ? name : name + "_";
}

void Record::cover(const Values& values) {
  for (const auto& entry : values) {
    auto member = std::find_if(members_.begin(), members_.end(),
                               [&](const Member& known) { return known.name == entry.first; });
    if (member == members_.end()) member = members_.insert(member, {entry.first});
    member->type = std::max(member->type, type_of(entry.second));
    member->has_negative = member->has_negative || entry.second < Value(0);
    if (member->type == Type::uint64 && member->has_negative) member->type = Type::string;
  }
}

std::string Record::definition(std::string_view name) const {
  std::string text = fmt::format("struct {} {{\n", name);
  for (const Member& member : members_) {
    text += fmt::format("  {} {};\n", type_names[static_cast<int>(member.type)],
                        identifier(member.name));
  }
  return text + "};\n";
}

std::string Record::initializer(const Values& values) const {
  std::vector<std::string> parts;
  for (const Member& member : members_) {
    const Value* value = values.find(member.name);
    parts.push_back(fmt::format("/*{}=*/{}", identifier(member.name),
                                value != nullptr ? literal(*value, member.type) : "{}"));
  }
  return "{" + join(parts, ", ") + "}";
}

std::optional<std::string> condition(const Space& space, const Expression& expression,
                                     const Scope& constants) {
  try {
    return ExpressionWriter(space, expression, constants).text(expression.tree().root, true);
  } catch (const Untranslatable&) {
    return std::nullopt;
  }
}

}  // namespace varitune::cxx
