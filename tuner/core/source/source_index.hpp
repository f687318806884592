#pragma once

#include <list>
#include <map>

#include "core/source/declarations.hpp"
#include "core/source/includes.hpp"

namespace varitune {

/// The text of macros that come from outside the sources, by name.
using GivenMacros = std::map<std::string, std::string>;

/// What some sources declare at namespace scope, by name. It points into them.
///
/// Code that no macro can turn on, as under `#if 0`, is left out. Code that a macro could turn on
/// stays, since a parameter may do that, and `is_live` tells it apart. A macro that declares a
/// kernel is written out where it is used.
class SourceIndex {
 public:
  explicit SourceIndex(const Sources& sources, const Root& root = {},
                       const GivenMacros& given = {});
  SourceIndex(const SourceIndex&) = delete;
  SourceIndex& operator=(const SourceIndex&) = delete;

  /// Whether a token is compiled when there are no macros but the given ones and the sources' own.
  bool is_live(const Token& token) const { return !dormant_.contains(token.text.data()); }

  /// `tokens` with the macros written out whose definitions are `wanted`.
  std::vector<Token> expand(TokenSpan tokens, const std::function<bool(TokenSpan)>& wanted,
                            int depth = 0) const;

  std::list<Outline> files;
  std::multimap<std::string_view, Declaration> functions;  // those with a body
  std::multimap<std::string_view, TokenSpan> macros;       // from their `define`; live ones last
  std::multimap<std::string_view, TokenSpan> others;       // variables, types and aliases

 private:
  void read_file(const std::string& key);
  std::optional<bool> holds(TokenSpan directive) const;
  std::vector<Token> substitute(TokenSpan definition, std::span<const TokenSpan> arguments) const;

  const Sources& sources_;
  std::vector<std::string> include_dirs_;
  std::unordered_set<std::string> read_;
  std::map<std::string_view, std::vector<Token>> defined_;  // so far, each from its `define`
  std::unordered_set<const char*> dormant_;
  mutable std::list<std::string> made_up_;  // the text of tokens that are in no source
  mutable std::size_t expanded_ = 0;
};

/// What a map of the index holds under one name.
template <typename Held>
std::vector<const Held*> all_named(const std::multimap<std::string_view, Held>& map,
                                   std::string_view name) {
  std::vector<const Held*> found;
  for (auto [each, end] = map.equal_range(name); each != end; ++each)
    found.push_back(&each->second);
  return found;
}

}  // namespace varitune
