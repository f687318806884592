#include "core/source/pruning.hpp"

#include <algorithm>
#include <array>
#include <functional>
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
         count(declaration.tokens, "__global__") == (contains(head, "__global__") ? 1 : 0) &&
         std::ranges::adjacent_find(head, calls_macro) == head.end();
}

bool is_plainly_host(const Declaration& function) {
  constexpr std::array<std::string_view, 3> launch{"<", "<", "<"};
  const TokenSpan tokens = function.tokens;
  return !contains(function.head, "__global__") &&
         (function.name() == "main" || contains(function.head, "__host__") ||
          std::search(tokens.begin(), tokens.end(), launch.begin(), launch.end(),
                      std::mem_fn(&Token::is)) != tokens.end());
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

struct Prunable : Declaration {
  std::vector<TokenSpan> pragmas;  // such as `unroll`, which cannot stand without its loop
};

class Pruner {
 public:
  void add_file(std::string_view text) {
    const Outline& file = outlines_.emplace_back(outline(text));
    for (const TokenSpan directive : file.directives) {
      if (directive.size() > 1 && directive[0].is("define"))
        macros_.emplace(directive[1].text, directive);
    }
    // Where the branches of an `#if` each open a brace, declarations seem to end in wrong places.
    const bool balanced = count(file.code, "{") == count(file.code, "}");
    for (const Declaration& declaration : declarations(file.code)) {
      if (balanced && is_free_function(declaration) &&
          directives_in(file, declaration, "include").empty()) {
        functions_.emplace(declaration.name(),
                           Prunable{declaration, directives_in(file, declaration, "pragma")});
        has_host_code_ |= is_plainly_host(declaration);
      } else {
        reach(declaration.tokens);
      }
    }
  }

  /// The tokens of the functions that nothing reaches.
  std::vector<std::string_view> unreached(std::string_view outside) {
    for (const std::string_view word : words_in(outside)) pending_.push_back(word);
    for (const auto& [name, function] : functions_) {
      const bool may_go = has_host_code_ || contains(function.head, "__global__");
      if (!may_go || macros_.contains(name)) pending_.push_back(name);
    }
    while (!pending_.empty()) {
      const std::string_view name = pending_.back();
      pending_.pop_back();
      while (const auto function = functions_.extract(name)) reach(function.mapped().tokens);
      while (const auto macro = macros_.extract(name)) reach(macro.mapped());
    }
    std::vector<std::string_view> tokens;
    for (const auto& [name, function] : functions_) {
      for (const Token& token : function.tokens) tokens.push_back(token.text);
      for (const TokenSpan pragma : function.pragmas) {  // its `#` stays, as an empty directive
        for (const Token& token : pragma) tokens.push_back(token.text);
      }
    }
    return tokens;
  }

 private:
  void reach(TokenSpan tokens) {
    for (const Token& token : tokens) {
      if (token.kind == Token::Kind::word) pending_.push_back(token.text);
    }
  }

  std::list<Outline> outlines_;
  // What has not been reached so far, by name.
  std::unordered_multimap<std::string_view, Prunable> functions_;
  std::unordered_multimap<std::string_view, TokenSpan> macros_;
  std::vector<std::string_view> pending_;
  bool has_host_code_ = false;
};

}  // namespace

void prune(Sources& sources, std::string_view outside) {
  Pruner pruner;
  for (const auto& [key, text] : sources) pruner.add_file(text);
  std::ranges::for_each(pruner.unreached(outside), blank);
}

}  // namespace varitune
