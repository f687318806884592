#include "core/source/signature.hpp"

#include <algorithm>
#include <utility>

#include "core/support/text.hpp"

namespace varitune {
namespace {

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
  for (const TokenSpan item : split_list(list, ListOf::declarations)) {
    if (!item.empty() && text_of(item) != "void") variables.push_back(read_variable(item));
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
  if (!spells(head, open, "(")) return {};
  const std::vector<TokenSpan> arguments = bracketed(head, open);
  if (arguments.empty()) return {};
  std::vector<std::string> names;
  for (const TokenSpan factor : split_list(arguments[0], ListOf::expressions, "*")) {
    if (factor.size() != 1 || factor[0].kind != Token::Kind::word) return {};
    names.emplace_back(factor[0].text);
  }
  return names;
}

/// Whether a macro stands for more of a parameter list than a type's name or a number.
bool hides_parameters(TokenSpan definition) {
  return definition.size() == 2 ||
         std::ranges::any_of(definition,
                             [](const Token& token) {
                               return is_among(token.text, ", * const __restrict__ __restrict");
                             }) ||
         takes_arguments(definition);
}

KernelSignature read_kernel(const SourceIndex& index, const Declaration& declaration) {
  KernelSignature kernel{declaration.scope + std::string(declaration.name()),
                         {},
                         read_variables(index.expand(declaration.parameters, hides_parameters)),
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
  for (const TokenSpan statement :
       split_list(tokens.subspan(open + 1, close - open - 1), ListOf::declarations, ";")) {
    if (contains(statement, "(") || contains(statement, "static")) continue;
    for (Variable& field : read_statement(statement)) fields.push_back(std::move(field));
  }
  interface.structs.emplace(tokens[tokens[0].is("typedef") ? close + 1 : open - 1].text, fields);
}

void read_declaration(Interface& interface, const SourceIndex& index,
                      const Declaration& declaration) {
  const TokenSpan tokens = declaration.tokens;
  if (declaration.is_function()) {
    const bool is_kernel = declaration.is_kernel() && tokens.back().is("}") &&
                           declaration.head.back().kind == Token::Kind::word;
    if (is_kernel) interface.kernels.push_back(read_kernel(index, declaration));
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

// What is live comes first. The rest only adds names, since the user may yet set its macros.
Interface read_interface(const SourceIndex& index) {
  Interface live, all;
  for (const auto& [name, definition] : index.macros) {
    if (definition.size() > 2)
      (index.is_live(definition[0]) ? live : all)
          .aliases.emplace(name, text_of(definition.subspan(2)));
  }
  for (const Outline& file : index.files) {
    std::vector<Token> code = file.code;
    for (const Declaration& each : declarations(code)) read_declaration(all, index, each);
    std::erase_if(code, [&](const Token& token) { return !index.is_live(token); });
    for (const Declaration& each : declarations(code)) read_declaration(live, index, each);
  }
  const auto add_new = [](auto& known, const auto& more) {
    const auto live_count = std::ssize(known);
    for (const auto& each : more) {
      const auto is_namesake = [&](const auto& other) { return other.name == each.name; };
      if (std::none_of(known.begin(), known.begin() + live_count, is_namesake))
        known.push_back(each);
    }
  };
  add_new(live.kernels, all.kernels);
  add_new(live.constants, all.constants);
  add_new(live.device_variables, all.device_variables);
  live.structs.merge(all.structs);
  live.aliases.merge(all.aliases);
  return live;
}

const KernelSignature* Interface::find_kernel(const std::string& name) const {
  auto found = std::ranges::find(kernels, name, &KernelSignature::name);
  if (found == kernels.end()) {
    found =
        std::ranges::find_if(kernels, [&](auto& each) { return each.name.ends_with("::" + name); });
  }
  return found == kernels.end() ? nullptr : &*found;
}

std::vector<std::string> alias_chain(const Interface& interface, const std::string& type) {
  constexpr std::size_t longest = 8;  // aliases may form a cycle
  std::vector chain{type};
  while (chain.size() < longest && interface.aliases.contains(chain.back()))
    chain.push_back(interface.aliases.at(chain.back()));
  return chain;
}

}  // namespace varitune
