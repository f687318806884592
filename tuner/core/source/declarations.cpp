#include "core/source/declarations.hpp"

#include <algorithm>
#include <utility>

#include "core/support/text.hpp"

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

/// The `>` that closes template arguments which open at `open`. That is `open` itself where the
/// `<` seems to compare or to shift.
std::size_t closing_angle(TokenSpan tokens, std::size_t open, ListOf kind) {
  if (!tokens[open].is("<")) return open;
  int depth = 0;
  for (std::size_t i = open; i < tokens.size(); ++i) {
    if (closes(tokens[i]) || is_among(tokens[i].text, "; ?")) break;
    if (opens(tokens[i])) {
      i = closing_bracket(tokens, i);
    } else if (spells(tokens, i, "<<") || spells(tokens, i, "<=") || spells(tokens, i, "->")) {
      ++i;
    } else if (tokens[i].is("<")) {
      depth += static_cast<int>(i > 0 && tokens[i - 1].kind == Token::Kind::word);
    } else if (tokens[i].is(">") && --depth == 0) {
      const bool compares = i + 1 < tokens.size() &&
                            (tokens[i + 1].kind != Token::Kind::mark || tokens[i + 1].is("="));
      return compares && kind == ListOf::expressions ? open : i;
    }
    if (depth == 0) break;
  }
  return open;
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

bool Declaration::is_kernel() const { return contains(head, "__global__"); }

bool Declaration::runs_on_host() const {
  if (is_kernel() || contains(head, "__device__")) return false;
  bool launches = false;
  for (std::size_t at = head.size(); at < tokens.size(); ++at)
    launches |= spells(tokens, at, "<<<");
  return launches || name() == "main" || contains(head, "__host__");
}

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

std::size_t find_outer(TokenSpan tokens, std::string_view marks, ListOf kind) {
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    if (is_among(tokens[i].text, marks)) return i;
    i = opens(tokens[i]) ? closing_bracket(tokens, i) : closing_angle(tokens, i, kind);
  }
  return tokens.size();
}

std::vector<TokenSpan> split_list(TokenSpan tokens, ListOf kind, std::string_view separator) {
  std::vector<TokenSpan> items;
  for (std::size_t at = 0; at < tokens.size(); at += items.back().size() + 1)
    items.push_back(tokens.subspan(at, find_outer(tokens.subspan(at), separator, kind)));
  return items;
}

std::vector<TokenSpan> bracketed(TokenSpan tokens, std::size_t open) {
  return split_list(tokens.subspan(open + 1, closing_bracket(tokens, open) - open - 1));
}

bool takes_arguments(TokenSpan definition) {
  return definition.size() > 2 && definition[2].is("(") &&
         definition[2].text.data() == definition[1].text.data() + definition[1].text.size();
}

std::string_view extent(TokenSpan tokens) {
  const std::string_view last = tokens.back().text;
  return {tokens.front().text.data(), last.data() + last.size()};
}

std::string text_of(TokenSpan tokens) {
  std::string text;
  for (const Token& token : tokens) {
    if (!text.empty() && is_word_character(text.back()) && is_word_character(token.text[0]))
      text += ' ';
    text += token.text;
  }
  return text;
}

void blank(Sources& sources, TokenSpan tokens) {
  std::map<const char*, std::string*, std::greater<>> by_start;
  for (auto& [key, text] : sources) by_start[text.data()] = &text;
  for (const Token& token : tokens) {
    std::string& text = *by_start.lower_bound(token.text.data())->second;
    for (char& c : std::span(text).subspan(token.text.data() - text.data(), token.text.size())) {
      if (c != '\n') c = ' ';
    }
  }
}

bool spells(TokenSpan tokens, std::size_t at, std::string_view marks) {
  for (const char& mark : marks) {
    if (at >= tokens.size() || !tokens[at++].is({&mark, 1})) return false;
  }
  return true;
}

void reach(TokenSpan start, Words& reached,
           const std::function<std::vector<TokenSpan>(std::string_view word)>& named) {
  std::vector pending{start};
  for (std::size_t next = 0; next < pending.size(); ++next) {
    for (const Token& token : TokenSpan(pending[next])) {
      if (token.kind != Token::Kind::word || !reached.insert(token.text).second) continue;
      std::ranges::copy(named(token.text), std::back_inserter(pending));
    }
  }
}

bool contains(TokenSpan tokens, std::string_view text) {
  return std::ranges::find(tokens, text, &Token::text) != tokens.end();
}

}  // namespace varitune
