#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/support/text.hpp"
#include "launch/ptx/syntax/module.hpp"
#include "launch/ptx/syntax/tokens.hpp"

namespace varitune::ptx {
namespace {

constexpr int deepest_nesting = 64;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_state_space(std::string_view word) {
  return is_among(word, ".global .const .shared .local .param .tex .reg");
}

std::size_t read_count(Tokens& tokens) {
  const auto count = parse_integer(tokens.peek().text);
  if (!count || *count < 0) tokens.fail_expecting("a whole number");
  tokens.take();
  return static_cast<std::size_t>(*count);
}

/// Takes tokens up to the first of the characters in `stops` that lies outside all brackets.
void skip_until(Tokens& tokens, std::string_view stops) {
  for (int depth = 0;; tokens.take()) {
    if (tokens.peek().kind != Token::punctuation) continue;
    const char c = tokens.peek().text[0];
    if (depth == 0 && stops.find(c) != std::string_view::npos) return;
    if (c == '(' || c == '[' || c == '{') ++depth;
    if (c == ';' || ((c == ')' || c == ']' || c == '}') && --depth < 0))
      tokens.fail_expecting(depth > 0 ? "a closing bracket" : fmt::format("'{}'", stops[0]));
  }
}

Statement text_since(const Tokens& tokens, const Token& first, Statement::Kind kind) {
  return {.kind = kind, .text = tokens.since(first), .line = first.line};
}

/// A directive that ends with its line. `.loc` is one, whose parts may be words or numbers only.
Statement read_line_directive(Tokens& tokens) {
  const Token first = tokens.take();
  while (tokens.peek().line == first.line && tokens.peek().kind != Token::end &&
         tokens.peek().kind != Token::directive && !tokens.at("}"))
    tokens.take();
  return text_since(tokens, first, Statement::directive);
}

Statement read_to_semicolon(Tokens& tokens, const Token& first) {
  skip_until(tokens, ";");
  tokens.take();
  return text_since(tokens, first, Statement::directive);
}

/// A declaration, up to its `;`. In a list of parameters it declares one name and has no `;`.
Statement read_declaration(Tokens& tokens, const Token& first, bool is_parameter) {
  Variable element{.bytes = 1};
  while (tokens.peek().kind == Token::directive) {
    const std::string_view word = tokens.take().text;
    if (word == ".align") {
      element.alignment = read_count(tokens);
    } else if (word == ".attribute") {
      tokens.expect("(");
      skip_until(tokens, ")");
      tokens.take();
    } else if (is_state_space(word)) {
      if (element.space.empty()) element.space = word;  // a second one is a pointer's target
    } else if (word == ".v2" || word == ".v4") {
      element.bytes *= word[2] - '0';
    } else if (const std::size_t bytes = type_bytes(word)) {
      element.bytes *= bytes;
    }
  }
  if (element.space.empty()) tokens.fail(first.line, "expected a function or a variable");
  std::vector<Variable> variables;
  do {
    Variable& variable = variables.emplace_back(element);
    variable.name = tokens.take_word("a variable's name");
    while (tokens.accept("[")) {
      const auto count = parse_integer(tokens.peek().text);
      skip_until(tokens, "]");
      const bool plain = count && parse_integer(tokens.last().text) == count;
      variable.bytes *= plain ? static_cast<std::size_t>(*count) : 0;
      tokens.take();
    }
    if (!is_parameter && (tokens.at("=") || tokens.at("<"))) skip_until(tokens, ";,");
  } while (!is_parameter && tokens.accept(","));
  if (!is_parameter) tokens.expect(";");
  Statement statement = text_since(tokens, first, Statement::declaration);
  statement.variables = std::move(variables);
  return statement;
}

class BodyReader {
 public:
  BodyReader(Tokens& tokens, Function& function) : tokens_(tokens), function_(function) {}

  /// From after the opening brace to after the closing one.
  void read() {
    scopes_.emplace_back();
    while (current_ != 0 || !tokens_.accept("}")) read_statement();
    resolve_labels();
  }

 private:
  struct Range {
    std::size_t count;
    std::string type;
  };
  struct Scope {
    int parent = -1, depth = 0;
    // Registers get their ids when they are first used, since a range may name millions.
    std::unordered_map<std::string_view, std::string> types;
    std::unordered_map<std::string_view, Range> ranges;
    std::unordered_map<std::string_view, RegisterId> ids;
    std::unordered_map<std::string, std::string> labels;
  };

  void read_statement() {
    const Token first = tokens_.peek();
    auto& body = function_.body;
    if (first.kind == Token::end)
      tokens_.fail(tokens_.last().line, fmt::format("the body of {} never ends", function_.name));
    if (tokens_.accept("{")) {
      const int depth = scopes_[current_].depth + 1;
      if (depth > deepest_nesting) tokens_.fail(first.line, "scopes are nested too deeply");
      scopes_.push_back({current_, depth});
      current_ = static_cast<int>(scopes_.size() - 1);
      body.push_back(text_since(tokens_, first, Statement::open_scope));
    } else if (tokens_.accept("}")) {
      current_ = scopes_[current_].parent;
      body.push_back(text_since(tokens_, first, Statement::close_scope));
    } else if (tokens_.accept(".reg")) {
      read_registers();
    } else if (tokens_.at(".loc") || tokens_.at(".file")) {
      body.push_back(read_line_directive(tokens_));
    } else if (tokens_.at(".pragma")) {
      body.push_back(read_to_semicolon(tokens_, first));
    } else if (first.kind == Token::directive) {
      (current_ == 0 ? function_.declarations : body)
          .push_back(read_declaration(tokens_, first, false));
    } else if (!tokens_.accept(";")) {
      read_instruction_or_label();
    }
  }

  void read_registers() {
    std::string type;
    while (tokens_.peek().kind == Token::directive) {
      type += fmt::format("{}{}", type.empty() ? "" : " ", tokens_.take().text);
    }
    if (type.empty()) tokens_.fail_expecting("a register's type");
    do {
      const std::string_view name = tokens_.take_word("a register's name");
      if (tokens_.accept("<")) {
        scopes_[current_].ranges[name] = {read_count(tokens_), type};
        tokens_.expect(">");
      } else {
        scopes_[current_].types[name] = type;
      }
    } while (tokens_.accept(","));
    tokens_.expect(";");
  }

  static const std::string* declared_type(const Scope& scope, std::string_view name) {
    if (const auto found = scope.types.find(name); found != scope.types.end())
      return &found->second;
    std::size_t index = 0, weight = 1;
    for (int digits = 0; digits < 10 && !name.empty() && is_digit(name.back()); ++digits) {
      index += weight * (name.back() - '0');
      weight *= 10;
      name.remove_suffix(1);
      const auto found = scope.ranges.find(name);
      if (found != scope.ranges.end() && index < found->second.count) return &found->second.type;
    }
    return nullptr;
  }

  /// The writer declares all registers at the top, so those of inner scopes get new names.
  std::optional<RegisterId> find_register(std::string_view name) {
    for (int at = current_; at >= 0; at = scopes_[at].parent) {
      Scope& scope = scopes_[at];
      if (const auto found = scope.ids.find(name); found != scope.ids.end()) return found->second;
      if (const std::string* type = declared_type(scope, name)) {
        const RegisterId id = scope.ids[name] = function_.add_register(*type);
        if (at == 0) function_.registers[id].name = name;
        return id;
      }
    }
    return std::nullopt;
  }

  void read_instruction_or_label() {
    Statement statement{.line = tokens_.peek().line};
    if (tokens_.accept("@")) statement.guard = read_name();
    const Token first = tokens_.peek();
    statement.text = tokens_.take_word("an instruction");
    if (!statement.guard && tokens_.accept(":")) {
      if (tokens_.at(".callprototype") || tokens_.at(".calltargets")) {
        function_.body.push_back(read_to_semicolon(tokens_, first));
        return;
      }
      define_label(statement);
      statement.kind = tokens_.accept(".branchtargets") ? Statement::label_list : Statement::label;
    }
    if (statement.kind != Statement::label) {
      while (statement.kind == Statement::instruction && tokens_.peek().kind == Token::directive)
        statement.text += tokens_.take().text;
      if (!tokens_.at(";")) statement.operands = read_operands(statement.name() == "call", 0);
      tokens_.expect(";");
    }
    if (statement.name() == "bra" && statement.operands.size() != 1)
      tokens_.fail(statement.line, "a branch takes one label");
    if (statement.name() == "brx" && statement.operands.size() != 2)
      tokens_.fail(statement.line, "an indexed branch takes an index and a list of labels");
    if (statement.name() == "bra" || statement.name() == "brx" ||
        statement.kind == Statement::label_list)
      jumps_.emplace_back(function_.body.size(), current_);
    function_.body.push_back(std::move(statement));
  }

  /// Scopes may each have a label of one name, and all but the first get another.
  void define_label(Statement& statement) {
    std::string unique =
        labels_.insert(statement.text).second ? statement.text : function_.add_label();
    if (!scopes_[current_].labels.emplace(statement.text, unique).second)
      tokens_.fail(statement.line, fmt::format("the label {} is defined twice", statement.text));
    statement.text = std::move(unique);
  }

  void resolve_labels() {
    for (const auto& [index, scope] : jumps_) {
      Statement& jump = function_.body[index];
      for (std::size_t i = jump.name() == "brx" ? 1 : 0; i < jump.operands.size(); ++i) {
        const std::string& name = jump.operands[i].text;
        int at = scope;
        while (at >= 0 && !scopes_[at].labels.contains(name)) at = scopes_[at].parent;
        if (at < 0) tokens_.fail(jump.line, fmt::format("there is no label '{}'", printable(name)));
        jump.operands[i] = {.kind = Operand::label, .text = scopes_[at].labels[name]};
      }
    }
  }

  std::vector<Operand> read_operands(bool in_call, int depth) {
    if (depth > deepest_nesting)
      tokens_.fail(tokens_.peek().line, "brackets are nested too deeply");
    std::vector<Operand> operands;
    do {
      Operand operand = read_operand(in_call, depth);
      if (tokens_.accept("|")) {
        Operand both{.kind = Operand::pair};
        both.parts.push_back(std::move(operand));
        both.parts.push_back(read_name());
        operand = std::move(both);
      }
      operands.push_back(std::move(operand));
    } while (tokens_.accept(","));
    return operands;
  }

  Operand read_bracketed(Operand::Kind kind, std::string_view close, int depth) {
    Operand operand{.kind = kind};
    if (kind != Operand::list || !tokens_.at(close))
      operand.parts = read_operands(false, depth + 1);
    tokens_.expect(close);
    if (kind == Operand::address && tokens_.peek().kind == Token::directive)
      operand.suffix = tokens_.take().text;  // .unified
    return operand;
  }

  Operand read_operand(bool in_call, int depth) {
    if (tokens_.accept("[")) return read_bracketed(Operand::address, "]", depth);
    if (tokens_.accept("{")) return read_bracketed(Operand::vector, "}", depth);
    if (in_call && tokens_.accept("(")) return read_bracketed(Operand::list, ")", depth);
    const Token first = tokens_.peek();
    const bool is_name = first.kind == Token::word && !is_digit(first.text[0]);
    if (tokens_.at("!") || (is_name && first.text != "WARP_SZ")) {
      Operand operand = read_name();
      if (tokens_.at("+") || tokens_.at("-") || tokens_.at("[")) read_offset(operand);
      return operand;
    }
    if (first.kind != Token::word && first.kind != Token::directive &&
        !is_among(first.text, "- + ~ ("))
      tokens_.fail_expecting("an operand");
    if (tokens_.accept("-") && tokens_.peek().kind == Token::word) {
      const std::string_view word = tokens_.peek().text;
      if (find_register(word.substr(0, word.find('.')))) {  // as the video instructions allow
        Operand operand = read_name();
        operand.text = "-";
        return operand;
      }
    }
    skip_until(tokens_, ";,]})");
    return {.kind = Operand::immediate, .text = tokens_.since(first)};
  }

  Operand read_name() {
    Operand operand{.negated = tokens_.accept("!")};
    const std::string_view word = tokens_.take_word("a register");
    const std::string_view name = word.substr(0, word.find('.'));
    if (const auto id = find_register(name)) {
      operand.kind = Operand::reg;
      operand.id = *id;
      operand.suffix = word.substr(name.size());
    } else {
      operand.kind = word.starts_with('%') ? Operand::special : Operand::symbol;
      operand.text = word;
    }
    return operand;
  }

  void read_offset(Operand& operand) {
    const Token first = tokens_.peek();
    skip_until(tokens_, ";,]})");
    const std::string text = tokens_.since(first);
    const auto offset = text[0] == '+' ? parse_integer(trim(text.substr(1))) : std::nullopt;
    if (offset) {
      operand.offset = *offset;
    } else {
      operand.suffix += text;
    }
  }

  Tokens& tokens_;
  Function& function_;
  std::unordered_set<std::string> labels_;
  std::vector<Scope> scopes_;
  int current_ = 0;
  std::vector<std::pair<std::size_t, int>>
      jumps_;  // statements that name labels, with their scopes
};

Function read_function(Tokens& tokens, const Token& first, const std::string& fresh) {
  Function function{.is_entry = tokens.take().text == ".entry", .fresh = fresh};
  while (tokens.accept(".attribute") || tokens.at("(")) {  // the latter holds the results
    tokens.expect("(");
    skip_until(tokens, ")");
    tokens.take();
  }
  function.head = tokens.since(first);
  function.name = tokens.take_word("a function's name");
  if (tokens.accept("(") && !tokens.accept(")")) {
    do {
      function.parameters.push_back(read_declaration(tokens, Token(tokens.peek()), true));
    } while (tokens.accept(","));
    tokens.expect(")");
  }
  while (tokens.peek().kind == Token::directive) {
    const Token start = tokens.take();
    while (tokens.peek().kind == Token::word || tokens.peek().kind == Token::string ||
           tokens.at(","))
      tokens.take();
    if (start.text == ".pragma") tokens.expect(";");
    function.attributes.push_back(tokens.since(start));
  }
  if (tokens.accept(";")) return function;
  tokens.expect("{");
  function.has_body = true;
  BodyReader(tokens, function).read();
  return function;
}

/// A prefix that the text lacks: one more underscore after "vt" than it has anywhere.
std::string fresh_prefix(std::string_view text) {
  std::size_t longest = 0;
  for (auto at = text.find("vt_"); at != std::string_view::npos; at = text.find("vt_", at + 1)) {
    longest =
        std::max(longest, std::min(text.find_first_not_of('_', at + 2), text.size()) - at - 2);
  }
  return "vt" + std::string(longest + 1, '_');
}

/// The digits of "8.4" or "sm_90a", as one number.
int digits_in(std::string_view text) {
  int value = 0;
  for (const char c : text) {
    if (is_digit(c) && value < 100'000) value = value * 10 + (c - '0');
  }
  return value;
}

Statement read_section(Tokens& tokens) {
  const Token first = tokens.take();
  skip_until(tokens, "{");
  tokens.take();
  skip_until(tokens, "}");
  tokens.take();
  return text_since(tokens, first, Statement::directive);
}

}  // namespace

Module read_module(std::string_view text, std::string_view file) {
  Tokens tokens(text, file);
  if (!tokens.at(".version")) tokens.fail_expecting("'.version'");
  const std::string fresh = fresh_prefix(text);
  Module module;
  while (tokens.peek().kind != Token::end) {
    const Token first = tokens.peek();
    if (first.kind != Token::directive) tokens.fail_expecting("a directive");
    if (is_among(first.text, ".version .target .address_size .file")) {
      Statement line = read_line_directive(tokens);
      if (first.text == ".version") module.version = digits_in(line.text);
      if (first.text == ".target") {
        module.target = digits_in(split(line.text, ',').front());
        module.debug = line.text.find("debug") != std::string::npos;
      }
      module.items.emplace_back(std::move(line));
    } else if (first.text == ".section") {
      module.items.emplace_back(read_section(tokens));
    } else if (first.text == ".pragma" || first.text == ".alias") {
      module.items.emplace_back(read_to_semicolon(tokens, first));
    } else {
      if (is_among(first.text, ".visible .extern .weak .common")) tokens.take();
      if (tokens.at(".entry") || tokens.at(".func")) {
        module.items.emplace_back(read_function(tokens, first, fresh));
      } else {
        module.items.emplace_back(read_declaration(tokens, first, false));
      }
    }
  }
  return module;
}

}  // namespace varitune::ptx
