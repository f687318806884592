#include <algorithm>
#include <list>
#include <unordered_map>

#include "core/source/declarations.hpp"

namespace varitune {
namespace {

std::ptrdiff_t count(TokenSpan tokens, std::string_view text) {
  return std::ranges::count(tokens, text, &Token::text);
}

/// Whether it is surely one function that only its name leads to. Operators and members are used
/// without their names, and a macro call may have run into the declaration that follows it.
bool is_free_function(const Declaration& declaration) {
  const TokenSpan head = declaration.head;
  if (head.size() < 2 || head.back().kind != Token::Kind::word) return false;
  const auto calls_macro = [](const Token& name, const Token& next) {
    return next.is("(") && name.kind == Token::Kind::word && !name.text.starts_with("__");
  };
  return !head[head.size() - 2].is("::") && !contains(head, "operator") &&
         !contains(head, "typedef") && !contains(head, "__constant__") &&
         !contains(head, "__device__") &&
         count(declaration.tokens, "__global__") == (declaration.is_kernel() ? 1 : 0) &&
         std::ranges::adjacent_find(head, calls_macro) == head.end();
}

/// The directives of one kind that stand within a function.
std::vector<TokenSpan> directives_in(const Outline& file, const Declaration& function,
                                     std::string_view kind) {
  std::vector<TokenSpan> found;
  const std::string_view text = extent(function.tokens);
  auto at = std::ranges::lower_bound(file.directives, text.data(), {}, [](const auto& directive) {
    return directive[0].text.data();
  });
  for (; at != file.directives.end() && at->front().text.data() < text.data() + text.size(); ++at) {
    if (at->front().is(kind)) found.emplace_back(*at);
  }
  return found;
}

}  // namespace

void prune(Sources& sources, std::string_view outside) {
  std::list<Outline> files;
  std::unordered_multimap<std::string_view, TokenSpan> named;  // macros, and functions that may go
  std::vector<std::pair<const Outline*, Declaration>> functions;
  std::vector<Token> roots;
  const auto keep = [&](std::string_view word) {
    roots.push_back({Token::Kind::word, word, false});
  };
  std::ranges::for_each(words_in(outside), keep);
  bool has_host_code = false;
  for (const auto& [key, text] : sources) {
    const Outline& file = files.emplace_back(outline(text));
    for (const TokenSpan directive : file.directives) {
      if (directive.size() > 1 && directive[0].is("define"))
        named.emplace(directive[1].text, directive);
    }
    // Where the branches of an `#if` each open a brace, declarations seem to end in wrong places.
    const bool balanced = count(file.code, "{") == count(file.code, "}");
    for (const Declaration& declaration : declarations(file.code)) {
      if (balanced && is_free_function(declaration) &&
          directives_in(file, declaration, "include").empty()) {
        functions.emplace_back(&file, declaration);
        has_host_code |= declaration.runs_on_host();
      } else {
        roots.insert(roots.end(), declaration.tokens.begin(), declaration.tokens.end());
      }
    }
  }
  for (const auto& [file, function] : functions) {
    const bool is_macro = named.contains(function.name());
    if (is_macro || !(has_host_code || function.is_kernel())) keep(function.name());
  }
  for (const auto& [file, function] : functions) named.emplace(function.name(), function.tokens);

  Words reached;
  reach(roots, reached, [&](std::string_view word) {
    std::vector<TokenSpan> parts;
    for (auto [each, end] = named.equal_range(word); each != end; ++each)
      parts.push_back(each->second);
    return parts;
  });
  std::vector<Token> unreached;
  for (const auto& [file, function] : functions) {
    if (reached.contains(function.name())) continue;
    unreached.insert(unreached.end(), function.tokens.begin(), function.tokens.end());
    // `#pragma unroll` cannot stand without its loop. Its `#` stays, as an empty directive.
    for (const TokenSpan pragma : directives_in(*file, function, "pragma"))
      unreached.insert(unreached.end(), pragma.begin(), pragma.end());
  }
  blank(sources, unreached);
}

}  // namespace varitune
