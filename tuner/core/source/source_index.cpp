#include "core/source/source_index.hpp"

#include <algorithm>
#include <varitune/error.hpp>

#include "core/space/expression.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

bool is_word(const Token& token) { return token.kind == Token::Kind::word; }

/// A branch of an `#if`.
struct Branch {
  bool possible = true, live = true;    // with some macros; with the present ones
  bool settled = false, taken = false;  // by this branch or an earlier one, likewise
};

}  // namespace

SourceIndex::SourceIndex(const Sources& sources, const Root& root, const GivenMacros& given)
    : sources_(sources), include_dirs_(root.include_dirs) {
  GivenMacros outside = given;
  outside.insert({{"__CUDACC__", "1"}, {"__cplusplus", "201703"}});
  for (const auto& [name, text] : outside) {
    const auto definition = tokenize(made_up_.emplace_back("define " + name + ' ' + text));
    if (definition.size() > 1) defined_[definition[1].text] = definition;
  }
  for (const std::string& name : root.pre_includes) read_file(source_key(name));
  read_file(root.main);
  for (const auto& [key, text] : sources) read_file(key);

  for (const bool live : {false, true}) {
    for (const Outline& file : files) {
      for (const TokenSpan directive : file.directives) {
        if (directive.size() > 1 && directive[0].is("define") && is_live(directive[0]) == live)
          macros.emplace(directive[1].text, directive);
      }
    }
  }
  for (const Outline& file : files) {
    for (const Declaration& declaration : declarations(file.code)) {
      const TokenSpan tokens = declaration.tokens;
      if (declaration.is_function()) {
        if (tokens.back().is("}")) functions.emplace(declaration.name(), declaration);
        continue;
      }
      for (std::size_t i = 1; i < tokens.size(); ++i) {
        if (is_word(tokens[i - 1]) && is_among(tokens[i].text, "= ; , : [ {"))
          others.emplace(tokens[i - 1].text, tokens);
        if (is_among(tokens[i].text, "( [ {")) i = closing_bracket(tokens, i);
      }
    }
  }
}

void SourceIndex::read_file(const std::string& key) {
  if (!sources_.contains(key) || !read_.insert(key).second) return;
  const Outline whole = outline(sources_.at(key));
  Outline& file = files.emplace_back();
  std::vector<Branch> open(1);
  const auto declares_kernel = [&](TokenSpan definition) {
    Words words;
    reach(definition, words, [&](std::string_view word) {
      return defined_.contains(word) ? std::vector<TokenSpan>{defined_.at(word)}
                                     : std::vector<TokenSpan>{};
    });
    return words.contains("__global__") && !definition[1].is("__global__");
  };
  TokenSpan rest = whole.code;
  const auto take_code = [&](const auto& is_before) {
    const TokenSpan code(rest.begin(), std::ranges::find_if_not(rest, is_before));
    rest = rest.subspan(code.size());
    if (!open.back().possible) return;
    for (Token token : expand(code, declares_kernel)) {
      if (!open.back().live && token.from_macro) token.text = made_up_.emplace_back(token.text);
      if (!open.back().live) dormant_.insert(token.text.data());
      file.code.push_back(token);
    }
  };

  for (const std::vector<Token>& directive : whole.directives) {
    const Token& keyword = directive[0];
    take_code([&](const Token& token) { return token.text.data() < keyword.text.data(); });
    if (keyword.text.starts_with("if")) open.emplace_back();
    const bool branches = keyword.text.starts_with("if") || keyword.text.starts_with("el");
    if (keyword.is("endif") && open.size() > 1) open.pop_back();
    const Branch outer = open[open.size() - (branches && open.size() > 1 ? 2 : 1)];
    if (!outer.possible) continue;
    file.directives.push_back(directive);
    if (!outer.live) dormant_.insert(keyword.text.data());
    if (branches && open.size() > 1) {
      const std::optional<bool> truth = holds(directive);
      const bool is_constant =
          truth && std::ranges::none_of(TokenSpan(directive).subspan(1), [](const Token& token) {
            return is_word(token) && !is_among(token.text, "true false");
          });
      Branch& branch = open.back();
      branch.possible = !branch.settled && (!is_constant || *truth);
      branch.live = outer.live && !branch.taken && truth.value_or(true);
      branch.settled |= is_constant && *truth;
      branch.taken |= truth.value_or(false);
    } else if (outer.live && directive.size() > 1) {
      const std::string_view name = directive[1].text;
      if (keyword.is("define")) defined_[name] = directive;
      if (keyword.is("undef")) defined_.erase(name);
      if (directive[1].kind != Token::Kind::header) continue;
      const auto keys =
          include_candidates(key, name.substr(1, name.size() - 2), name[0] == '"', include_dirs_);
      const auto found =
          std::ranges::find_if(keys, [&](auto& each) { return sources_.contains(each); });
      if (found != keys.end()) read_file(*found);
    }
  }
  take_code([](const Token&) { return true; });
}

/// Evaluates a condition as an expression of a space file. Nothing where it is no such thing, or
/// where it asks about the compiler or the GPU.
std::optional<bool> SourceIndex::holds(TokenSpan directive) const {
  if (directive.size() < 2 || directive[0].is("else")) return true;
  const auto is_unknown = [&](const Token& token) {
    return token.text.starts_with("__CUDA") && !defined_.contains(token.text);
  };
  if (std::ranges::any_of(directive, is_unknown)) return std::nullopt;
  if (directive[0].text.ends_with("def"))
    return defined_.contains(directive[1].text) != directive[0].text.ends_with("ndef");
  std::vector<Token> condition(directive.begin() + 1, directive.end());
  for (std::size_t i = 0; i + 1 < condition.size(); ++i) {
    if (!condition[i].is("defined")) continue;
    Token& name = condition[std::min(i + (condition[i + 1].is("(") ? 2 : 1), condition.size() - 1)];
    name = {Token::Kind::number, defined_.contains(name.text) ? "1" : "0", false};
  }
  condition = expand(condition, [](TokenSpan) { return true; });
  std::string text;
  for (std::size_t i = 0; i < condition.size(); ++i) {
    const Token& token = condition[i];
    if (spells(condition, i, "&&") || spells(condition, i, "||")) {
      text += condition[i++].is("&") ? " and " : " or ";
    } else if (token.is("!") && !spells(condition, i, "!=")) {
      text += " not ";
    } else if (is_word(token)) {
      text += token.is("defined") ? "" : token.is("true") ? "1" : "0";
    } else {
      text += token.is("/") ? "//" : token.text.substr(0, token.text.find_first_of("uUlL"));
    }
  }
  try {
    return Expression(std::string(trim(text)), "").holds({});
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::vector<Token> SourceIndex::expand(TokenSpan tokens,
                                       const std::function<bool(TokenSpan)>& wanted,
                                       int depth) const {
  constexpr int deepest = 8;  // macros may form a cycle, or grow without measure
  constexpr std::size_t most_expanded = 1 << 20;
  std::vector<Token> result;
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const auto macro = defined_.find(tokens[i].text);
    const bool is_call = macro != defined_.end() && takes_arguments(macro->second);
    if (macro == defined_.end() || depth == deepest || expanded_ > most_expanded ||
        (is_call && !spells(tokens, i + 1, "(")) || !wanted(macro->second)) {
      result.push_back(tokens[i]);
      continue;
    }
    const auto body =
        substitute(macro->second, is_call ? bracketed(tokens, i + 1) : std::vector<TokenSpan>{});
    expanded_ += body.size() + 1;
    std::ranges::copy(expand(body, wanted, depth + 1), std::back_inserter(result));
    if (is_call) i = closing_bracket(tokens, i + 1);
  }
  return result;
}

/// A macro's body, with `arguments` in the places of its parameters.
std::vector<Token> SourceIndex::substitute(TokenSpan definition,
                                           std::span<const TokenSpan> arguments) const {
  const bool is_call = takes_arguments(definition);
  const auto names = is_call ? bracketed(definition, 2) : std::vector<TokenSpan>{};
  std::vector<Token> body;
  for (std::size_t i = is_call ? closing_bracket(definition, 2) + 1 : 2; i < definition.size();
       ++i) {
    const bool pastes = definition[i].is("##") && !body.empty() && i + 1 < definition.size();
    Token own = definition[pastes ? ++i : i];
    own.from_macro = true;
    const auto position = static_cast<std::size_t>(
        std::ranges::find(names, own.is("__VA_ARGS__") ? "..." : own.text, text_of) -
        names.begin());
    TokenSpan part(&own, 1);
    if (position < names.size()) {
      part = position < arguments.size() ? arguments[position] : TokenSpan();
      if (own.is("__VA_ARGS__") && !part.empty())
        part = {part.data(), std::to_address(arguments.back().end())};
    }
    if (pastes && !part.empty() && !body.back().is(",")) {
      body.back().text = made_up_.emplace_back(body.back().text).append(part[0].text);
      body.back().from_macro = true;
      part = part.subspan(1);
    }
    body.insert(body.end(), part.begin(), part.end());
  }
  return body;
}

}  // namespace varitune
