#include "core/source/plain_defines.hpp"

#include <algorithm>
#include <set>

#include "core/source/declarations.hpp"

namespace varitune {
namespace {

/// A quick look, which spares most sources a second tokenizing at an application's first launch.
bool may_define(std::string_view text, const std::set<std::string_view>& names) {
  constexpr std::string_view directive = "define";
  for (std::size_t at = 0; (at = text.find(directive, at)) != text.npos;) {
    at += directive.size();
    const std::vector<Token> rest = tokenize(text.substr(at, text.find('\n', at) - at));
    if (rest.empty() || rest[0].is("\\") || names.contains(rest[0].text)) return true;
  }
  return false;
}

/// The tokens of the definitions that are overridden. One under an `#if` that names the macro is
/// a fallback already. A macro with arguments, or one that the sources `#undef`, is their own.
std::vector<Token> overridden_tokens(const Sources& sources, const Space& space) {
  std::set<std::string_view> names, undefined;
  for (const spec::Parameter& parameter : space.parameters) {
    if (parameter.define) names.insert(parameter.name);
  }
  for (const spec::Define& define : space.defines) names.insert(define.name);

  if (std::ranges::none_of(sources,
                           [&](const auto& file) { return may_define(file.second, names); }))
    return {};

  std::vector<std::vector<Token>> found;
  for (const auto& [key, text] : sources) {
    const Outline file = outline(text);
    std::vector<std::vector<Token>> conditions;
    for (const std::vector<Token>& directive : file.directives) {
      if (directive[0].text.starts_with("if")) conditions.push_back(directive);
      if (directive[0].is("endif") && !conditions.empty()) conditions.pop_back();
      if (directive.size() < 2) continue;
      const std::string_view name = directive[1].text;
      if (directive[0].is("undef")) undefined.insert(name);
      const auto guards = [&](TokenSpan condition) { return contains(condition, name); };
      if (directive[0].is("define") && names.contains(name) && !takes_arguments(directive) &&
          std::ranges::none_of(conditions, guards)) {
        found.push_back(directive);
      }
    }
  }

  std::vector<Token> tokens;
  for (const std::vector<Token>& definition : found) {
    if (undefined.contains(definition[1].text)) continue;
    tokens.insert(tokens.end(), definition.begin(), definition.end());
  }
  return tokens;
}

}  // namespace

// The `#` of each stays, as an empty directive.
void blank_overridden_defines(Sources& sources, const Space& space) {
  blank(sources, overridden_tokens(sources, space));
}

std::map<std::string, std::string> overridden_defines(const Sources& sources, const Space& space) {
  std::map<std::string, std::string> places;
  const std::vector<Token> tokens = overridden_tokens(sources, space);
  for (std::size_t at = 0; at + 1 < tokens.size(); ++at) {
    const char* start = tokens[at].text.data();
    for (const auto& [key, text] : sources) {
      if (!tokens[at].is("define") || std::less()(start, text.data()) ||
          !std::less()(start, &text.back()))
        continue;
      places[std::string(tokens[at + 1].text)] =
          key + ':' + std::to_string(1 + std::count(text.data(), start, '\n'));
    }
  }
  return places;
}

}  // namespace varitune
