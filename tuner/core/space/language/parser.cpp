// Recursive descent over Python's grammar, from the loosest binding to the tightest.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include <varitune/error.hpp>

#include "core/space/language/evaluator.hpp"
#include "core/space/language/tokens.hpp"
#include "core/space/language/tree.hpp"
#include "core/space/limits.hpp"

namespace varitune::language {
namespace {

struct Infix {
  std::string_view symbol;
  Op op;
  int precedence;
};

// clang-format off
constexpr std::array<Infix, 11> infixes{{
    {"|", Op::bit_or, 1},
    {"^", Op::bit_xor, 2},
    {"&", Op::bit_and, 3},
    {"<<", Op::shift_left, 4}, {">>", Op::shift_right, 4},
    {"+", Op::add, 5}, {"-", Op::subtract, 5},
    {"*", Op::multiply, 6}, {"/", Op::divide, 6}, {"//", Op::floor_divide, 6}, {"%", Op::modulo, 6},
}};
// clang-format on

Node make(Op op, std::vector<Node> operands) {
  Node node{.op = op, .operands = std::move(operands)};
  for (const Node& operand : node.operands) node.depth = std::max(node.depth, operand.depth + 1);
  if (node.depth > limits::expression_depth) {
    throw InputError(fmt::format("it chains more than {} operations", limits::expression_depth));
  }
  return node;
}

/// Unlike braces, this moves its arguments.
template <typename... Nodes>
std::vector<Node> nodes(Nodes... each) {
  std::vector<Node> all;
  (all.push_back(std::move(each)), ...);
  return all;
}

class Parser {
 public:
  explicit Parser(Expression::Tree& tree) : tree_(tree), tokens_(tokenize(tree.text)) {}

  void run() {
    if (next().kind == Token::Kind::end) throw InputError("the expression is empty");
    tree_.root = expression();
    if (next().kind != Token::Kind::end) unexpected("an operator");
    std::map<std::string_view, std::uint32_t> numbers;
    number_names(tree_.root, numbers);
  }

 private:
  const Token& next() const { return tokens_[at_]; }
  bool sees(std::string_view symbol) const {
    return next().kind == Token::Kind::symbol && next().text == symbol;
  }
  bool takes(std::string_view symbol) {
    if (!sees(symbol)) return false;
    ++at_;
    return true;
  }
  void expect(std::string_view symbol) {
    if (!takes(symbol)) unexpected(fmt::format("'{}'", symbol));
  }

  [[noreturn]] void unexpected(std::string_view wanted) const {
    if (next().kind == Token::Kind::end) {
      throw InputError(fmt::format("expected {} at the end", wanted));
    }
    const char* hint = sees("=")     ? " (equality is '==')"
                       : sees("?")   ? " (a choice is 'x if condition else y')"
                       : sees(":")   ? " (slices are not supported)"
                       : sees("for") ? " (a comprehension has one loop, inside brackets)"
                                     : "";
    throw InputError(fmt::format("expected {} at character {}, found '{}'{}", wanted,
                                 next().offset + 1, abridge(next().text), hint));
  }

  /// Every cycle of calls goes through here, which bounds the stack.
  Node nested(Node (Parser::*rule)()) {
    if (nesting_++ > limits::nesting) {
      throw InputError(fmt::format("it is nested more than {} deep", limits::nesting));
    }
    Node node = (this->*rule)();
    --nesting_;
    return node;
  }

  Node expression() { return nested(&Parser::conditional); }

  Node conditional() {
    Node result = disjunction();
    if (!takes("if")) return result;
    Node condition = disjunction();
    expect("else");
    return make(Op::conditional, nodes(std::move(condition), std::move(result), expression()));
  }

  Node series(std::string_view symbol, Op op, Node (Parser::*operand)()) {
    Node first = (this->*operand)();
    if (!sees(symbol)) return first;
    std::vector<Node> operands = nodes(std::move(first));
    while (takes(symbol)) operands.push_back((this->*operand)());
    return make(op, std::move(operands));
  }
  Node disjunction() { return series("or", Op::logical_or, &Parser::conjunction); }
  Node conjunction() { return series("and", Op::logical_and, &Parser::negation); }

  Node negation() {
    return takes("not") ? make(Op::logical_not, nodes(nested(&Parser::negation))) : comparison();
  }

  std::optional<Relation> relation() {
    if (takes("==")) return Relation::equal;
    if (takes("!=")) return Relation::unequal;
    if (takes("<")) return Relation::less;
    if (takes("<=")) return Relation::at_most;
    if (takes(">")) return Relation::greater;
    if (takes(">=")) return Relation::at_least;
    if (takes("in")) return Relation::in;
    if (!takes("not")) return std::nullopt;
    expect("in");
    return Relation::not_in;
  }

  Node comparison() {
    std::vector<Node> operands = nodes(infix(1));
    std::vector<Relation> relations;
    while (const auto found = relation()) {
      relations.push_back(*found);
      operands.push_back(infix(1));
    }
    if (relations.empty()) return std::move(operands[0]);
    Node node = make(Op::comparison, std::move(operands));
    node.relations = std::move(relations);
    return node;
  }

  Node infix(int least_precedence) {
    for (Node left = unary();;) {
      const auto* found = std::find_if(infixes.begin(), infixes.end(),
                                       [&](const Infix& each) { return sees(each.symbol); });
      if (found == infixes.end() || found->precedence < least_precedence) return left;
      ++at_;
      Node right = infix(found->precedence + 1);
      left = make(found->op, nodes(std::move(left), std::move(right)));
    }
  }

  Node unary() {
    if (takes("-")) return make(Op::negate, nodes(nested(&Parser::unary)));
    if (takes("+")) return make(Op::positive, nodes(nested(&Parser::unary)));
    if (takes("~")) return make(Op::invert, nodes(nested(&Parser::unary)));
    Node base = atom();
    while (takes("[")) {
      Node index = expression();
      expect("]");
      base = make(Op::index, nodes(std::move(base), std::move(index)));
    }
    if (!takes("**")) return base;
    return make(Op::power, nodes(std::move(base), nested(&Parser::unary)));
  }

  Node atom() {
    if (takes("[")) return list("]");
    if (takes("(")) return list(")");
    const Token& token = next();
    if (token.kind == Token::Kind::end || token.kind == Token::Kind::symbol) unexpected("a value");
    const auto position = static_cast<std::uint32_t>(at_++);
    if (token.kind == Token::Kind::constant) return {.constant = token.constant};
    if (token.kind == Token::Kind::string) {
      return {.constant = Datum(&tree_.strings.emplace_back(token.text))};
    }
    // Until all loops are known, a name goes by the position of its token.
    return takes("(") ? call(token.text) : Node{.op = Op::name, .index = position};
  }

  /// What stands between commas, up to and with the closing bracket.
  std::vector<Node> items(std::string_view closing) {
    std::vector<Node> all;
    while (!takes(closing)) {
      all.push_back(expression());
      if (all.size() == 1 && takes("for")) {
        all[0] = comprehension(std::move(all[0]));
        expect(closing);
        break;
      }
      if (!sees(closing) && !takes(",")) unexpected(fmt::format("',' or '{}'", closing));
    }
    return all;
  }

  /// A list, a tuple (which is a list too), a comprehension, or an expression in parentheses.
  Node list(std::string_view closing) {
    std::vector<Node> all = items(closing);
    const Token& last = tokens_[at_ - 2];
    const bool comma = last.kind == Token::Kind::symbol && last.text == ",";
    const bool loop = loop_end_ == at_ - 1;
    if (loop || (closing == ")" && all.size() == 1 && !comma)) return std::move(all[0]);
    return make(Op::list, std::move(all));
  }

  Node comprehension(Node element) {
    if (next().kind != Token::Kind::name) unexpected("a name");
    const std::string& variable = tokens_[at_++].text;
    expect("in");
    std::vector<Node> operands = nodes(nested(&Parser::disjunction), std::move(element));
    if (takes("if")) operands.push_back(nested(&Parser::disjunction));
    Node node = make(Op::comprehension, std::move(operands));
    node.index = tree_.loops++;
    for (std::size_t i = 1; i < node.operands.size(); ++i) {
      capture(node.operands[i], variable, node.index);
    }
    loop_end_ = at_;
    return node;
  }

  Node call(const std::string& name) {
    Node node = make(Op::call, items(")"));
    node.index = find_function(name, node.operands.size());
    return node;
  }

  void capture(Node& node, const std::string& variable, std::uint32_t loop) const {
    if (node.op == Op::name && tokens_[node.index].text == variable) {
      node.op = Op::loop_variable;
      node.index = loop;
    }
    for (Node& operand : node.operands) capture(operand, variable, loop);
  }

  void number_names(Node& node, std::map<std::string_view, std::uint32_t>& numbers) {
    if (node.op == Op::name) {
      const auto [entry, added] = numbers.try_emplace(tokens_[node.index].text, numbers.size());
      if (added) tree_.names.emplace_back(entry->first);
      node.index = entry->second;
    }
    for (Node& operand : node.operands) number_names(operand, numbers);
  }

  Expression::Tree& tree_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  std::size_t nesting_ = 0;
  std::size_t loop_end_ = 0;  // the bracket that closes the latest comprehension
};

}  // namespace

void parse(Expression::Tree& tree) {
  if (tree.text.size() > limits::expression_bytes) {
    throw InputError(fmt::format("it is longer than {} bytes", limits::expression_bytes));
  }
  Parser(tree).run();
}

}  // namespace varitune::language
