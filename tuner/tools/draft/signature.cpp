#include "tools/draft/signature.hpp"

#include <algorithm>
#include <utility>

#include "core/source/declarations.hpp"
#include "core/support/text.hpp"
#include "launch/compile/parameter_types.hpp"

namespace varitune {
namespace {

/// Splits at each separator outside brackets.
std::vector<TokenSpan> split_list(TokenSpan tokens, std::string_view separator) {
  std::vector<TokenSpan> items;
  std::size_t start = 0;
  int depth = 0;
  for (std::size_t i = 0; i <= tokens.size(); ++i) {
    if (i == tokens.size() || (depth == 0 && tokens[i].is(separator))) {
      if (i > start) items.push_back(tokens.subspan(start, i - start));
      start = i + 1;
    } else if (tokens[i].kind == Token::Kind::mark) {
      const char mark = tokens[i].text[0];
      if (std::string_view("([{<").find(mark) != std::string_view::npos) ++depth;
      if (std::string_view(")]}>").find(mark) != std::string_view::npos && depth > 0) --depth;
    }
  }
  return items;
}

Variable read_variable(TokenSpan tokens) {
  Variable variable;
  std::vector<Token> words;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const Token& token = tokens[i];
    if (token.is("=")) {
      variable.initial = text_of(tokens.subspan(i + 1));
      break;
    }
    if (token.is("[")) {
      const std::size_t open = std::exchange(i, closing_bracket(tokens, i));
      variable.extents.push_back(text_of(tokens.subspan(open + 1, i - open - 1)));
    } else if (token.is("*")) {
      variable.is_pointer = true;
    } else if (token.is("const") || token.is("constexpr")) {
      variable.is_const |= !variable.is_pointer;
    } else if (!is_among(token.text,
                         "volatile static extern inline typedef struct enum RESTRICT "
                         "restrict __restrict __restrict__ __constant__ __device__ "
                         "__grid_constant__ ;")) {
      words.push_back(token);
    }
  }
  if (words.size() > 1 && words.back().kind == Token::Kind::word &&
      !words[words.size() - 2].is("::") && !is_among(words.back().text, "char short int long")) {
    variable.name = words.back().text;
    words.pop_back();
  }
  variable.type = text_of(words);
  return variable;
}

std::vector<Variable> read_variables(TokenSpan list) {
  std::vector<Variable> variables;
  for (const TokenSpan item : split_list(list, ",")) {
    if (item.size() > 1 || !item[0].is("void")) variables.push_back(read_variable(item));
  }
  return variables;
}

/// `int width, height`: the later ones take the first one's type.
std::vector<Variable> read_statement(TokenSpan statement) {
  std::vector<Variable> variables = read_variables(statement);
  for (std::size_t i = 1; i < variables.size(); ++i) {
    variables[i].name = std::exchange(variables[i].type, variables[0].type);
    variables[i].is_const = variables[0].is_const;
  }
  return variables;
}

std::vector<std::string> read_bound(TokenSpan head) {
  const std::size_t open =
      std::ranges::find(head, "__launch_bounds__", &Token::text) - head.begin() + 1;
  const std::size_t close = closing_bracket(head, open);
  if (close <= open || close == head.size()) return {};
  const std::vector<TokenSpan> arguments =
      split_list(head.subspan(open + 1, close - open - 1), ",");
  if (arguments.empty()) return {};
  std::vector<std::string> names;
  for (const TokenSpan factor : split_list(arguments[0], "*")) {
    if (factor.size() > 1 || factor[0].kind != Token::Kind::word) return {};
    names.emplace_back(factor[0].text);
  }
  return names;
}

KernelSignature read_kernel(const Declaration& declaration) {
  KernelSignature kernel{declaration.scope + std::string(declaration.name()),
                         {},
                         read_variables(declaration.parameters),
                         read_bound(declaration.head)};
  const TokenSpan head = declaration.head;
  std::size_t end = head.size() - 1;
  while (end > 0 && !head[end].is(">")) --end;
  if (head[0].is("template") && end > 2) {
    kernel.template_parameters = read_variables(head.subspan(2, end - 2));
  }
  return kernel;
}

/// `struct Name {...};` or `typedef struct {...} Name;`.
void read_struct(Interface& interface, TokenSpan tokens) {
  const std::size_t open = std::ranges::find(tokens, "{", &Token::text) - tokens.begin();
  const std::size_t close = closing_bracket(tokens, open);
  if (open == 0 || close + 1 >= tokens.size()) return;
  std::vector<Variable> fields;
  for (const TokenSpan statement : split_list(tokens.subspan(open + 1, close - open - 1), ";")) {
    if (contains(statement, "(") || contains(statement, "static")) continue;
    for (Variable& field : read_statement(statement)) fields.push_back(std::move(field));
  }
  interface.structs.emplace(tokens[tokens[0].is("typedef") ? close + 1 : open - 1].text, fields);
}

void read_declaration(Interface& interface, const Declaration& declaration) {
  const TokenSpan tokens = declaration.tokens;
  if (declaration.is_function()) {
    const bool is_kernel = contains(declaration.head, "__global__") && tokens.back().is("}") &&
                           declaration.head.back().kind == Token::Kind::word;
    if (is_kernel) interface.kernels.push_back(read_kernel(declaration));
    return;
  }
  if (contains(tokens, "struct") && contains(tokens, "{")) return read_struct(interface, tokens);
  for (Variable& variable : read_statement(tokens.first(tokens.size() - 1))) {
    if ((contains(tokens, "__constant__") || contains(tokens, "__device__")) &&
        !variable.is_const) {
      variable.name.insert(0, declaration.scope);
      if (contains(tokens, "__constant__") && variable.initial.empty())
        interface.constants.push_back(variable);
      interface.device_variables.push_back(std::move(variable));
    } else if (tokens[0].is("typedef") && !variable.is_pointer) {
      interface.aliases.emplace(variable.name, variable.type);
    } else if (!variable.initial.empty()) {
      interface.aliases.emplace(variable.name, variable.initial);
    }
  }
}

}  // namespace

std::string text_of(TokenSpan tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (!text.empty() && is_word_character(text.back()) && is_word_character(token.text[0]))
      text += ' ';
    text += token.text;
  }
  return text;
}

Interface read_interface(const Sources& sources) {
  Interface interface;
  for (const auto& [key, text] : sources) {
    const Outline file = outline(text);
    for (const TokenSpan directive : file.directives) {
      if (directive.size() > 2 && directive[0].is("define")) {
        interface.aliases.emplace(directive[1].text, text_of(directive.subspan(2)));
      }
    }
    for (const Declaration& declaration : declarations(file.code)) {
      read_declaration(interface, declaration);
    }
  }
  return interface;
}

std::vector<std::string> alias_chain(const Interface& interface, const std::string& type) {
  constexpr std::size_t longest = 8;  // aliases may form a cycle
  std::vector chain{type};
  while (chain.size() < longest && interface.aliases.contains(chain.back()))
    chain.push_back(interface.aliases.at(chain.back()));
  return chain;
}

std::string element_type_name(const Interface& interface, const std::string& type) {
  for (const std::string& name : alias_chain(interface, type)) {
    if (name.empty()) break;
    if (const auto element = element_type_of(name)) return element->name();
  }
  return "";
}

}  // namespace varitune
