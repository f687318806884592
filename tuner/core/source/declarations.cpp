#include "core/source/declarations.hpp"

#include <algorithm>
#include <utility>

namespace varitune {
namespace {

bool opens(const Token& token) { return token.is("(") || token.is("[") || token.is("{"); }
bool closes(const Token& token) { return token.is(")") || token.is("]") || token.is("}"); }

/// Whether parentheses after this word belong to it, and are not a function's parameters.
bool owns_parentheses(const Token& token) {
  return (token.text.starts_with("__") && token.text.ends_with("__")) || token.is("decltype") ||
         token.is("alignas") || token.is("noexcept") || token.is("sizeof") ||
         token.is("requires") || token.is("static_assert");
}

/// Where `template <...>` ends, or 0.
std::size_t skip_template_head(TokenSpan code) {
  if (!code[0].is("template")) return 0;
  int depth = 0;
  for (std::size_t i = 1; i < code.size(); ++i) {
    if (code[i].is("(")) i = std::min(closing_bracket(code, i), code.size() - 1);
    depth += static_cast<int>(code[i].is("<")) - static_cast<int>(code[i].is(">"));
    if (depth <= 0) return i;
  }
  return code.size();
}

Declaration read_declaration(TokenSpan code) {
  Declaration declaration;
  bool is_operator = false;
  bool initialised = false;
  std::size_t i = skip_template_head(code);
  for (; i < code.size() && !code[i].is(";") && !code[i].is("}"); ++i) {
    is_operator |= code[i].is("operator");
    initialised |= code[i].is("=") && !is_operator;
    if (!opens(code[i])) continue;
    const std::size_t open = std::exchange(i, closing_bracket(code, i));
    if (code[open].is("(") && open > 0 && !initialised && !owns_parentheses(code[open - 1])) {
      declaration.head = code.first(open);
      declaration.parameters = code.subspan(open + 1, i - open - 1);
    }
    if (code[open].is("{") && declaration.is_function() && !initialised) break;
  }
  const bool ends_scope =
      i < code.size() && i > 0 && code[i].is("}") && !contains(code.first(i), "{");
  declaration.tokens = code.first(std::min(ends_scope ? i : i + 1, code.size()));
  return declaration;
}

/// The length of `namespace a::b {` or `extern "C" {` at the start of the code, or 0.
std::size_t scope_opening(TokenSpan code) {
  if (code.size() > 2 && code[0].is("extern") && code[2].is("{")) return 3;
  std::size_t i = code[0].is("inline") ? 1 : 0;
  if (i == code.size() || !code[i].is("namespace")) return 0;
  while (i < code.size() && (code[i].kind == Token::Kind::word || code[i].is("::"))) ++i;
  return i < code.size() && code[i].is("{") ? i + 1 : 0;
}

std::string scope_name(TokenSpan opening) {
  std::string name;
  for (const Token& token : opening) {
    const bool keyword = token.is("inline") || token.is("namespace") || token.is("extern");
    if (token.kind == Token::Kind::word && !keyword) name.append(token.text).append("::");
  }
  return name;
}

}  // namespace

Outline outline(std::string_view source) {
  Outline result;
  bool in_directive = false;
  for (const Token& token : tokenize(source)) {
    if (token.starts_line) in_directive = opens_directive(token);
    if (opens_directive(token)) {
      result.directives.emplace_back();
    } else {
      (in_directive ? result.directives.back() : result.code).push_back(token);
    }
  }
  std::erase_if(result.directives, [](const auto& directive) { return directive.empty(); });
  return result;
}

std::vector<Declaration> declarations(TokenSpan code) {
  std::vector<Declaration> found;
  std::string scope;
  std::vector<std::size_t> outer_lengths;
  while (!code.empty()) {
    std::size_t length = scope_opening(code);
    if (length > 0) {
      outer_lengths.push_back(scope.size());
      scope += scope_name(code.first(length));
    } else if (code[0].is("}") && !outer_lengths.empty()) {
      scope.resize(outer_lengths.back());
      outer_lengths.pop_back();
    } else {
      found.push_back(read_declaration(code));
      found.back().scope = scope;
      length = found.back().tokens.size();
    }
    code = code.subspan(std::max<std::size_t>(length, 1));
  }
  return found;
}

std::size_t closing_bracket(TokenSpan tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    depth += static_cast<int>(opens(tokens[i])) - static_cast<int>(closes(tokens[i]));
    if (depth == 0) return i;
  }
  return tokens.size();
}

bool takes_arguments(TokenSpan definition) {
  return definition.size() > 2 && definition[2].is("(") &&
         definition[2].text.data() == definition[1].text.data() + definition[1].text.size();
}

std::string_view extent(TokenSpan tokens) {
  const std::string_view last = tokens.back().text;
  return {tokens.front().text.data(), last.data() + last.size()};
}

void blank(std::string_view part) {
  for (char& c : std::span(const_cast<char*>(part.data()), part.size())) {
    if (c != '\n') c = ' ';
  }
}

bool contains(TokenSpan tokens, std::string_view text) {
  return std::ranges::find(tokens, text, &Token::text) != tokens.end();
}

}  // namespace varitune
