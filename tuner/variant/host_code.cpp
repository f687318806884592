#include "variant/host_code.hpp"

#include <algorithm>
#include <array>
#include <list>
#include <unordered_map>

#include "variant/declarations.hpp"

namespace varitune {
namespace {

/// A function or a macro, which matters only where its name is reached.
struct Definition {
  TokenSpan tokens;
  bool is_function;
};

bool is_unannotated_function(const Declaration& declaration) {
  const TokenSpan head = declaration.head;
  // A macro call has no return type, and operators and members are used without their names.
  return head.size() > 1 && head.back().kind == Token::Kind::word &&
         !head[head.size() - 2].is("::") && !contains(head, "operator") &&
         !contains(head, "typedef") && !contains(head, "__device__") &&
         !contains(head, "__global__") && !contains(head, "__constant__");
}

bool launches(TokenSpan tokens) {
  const auto same = [](const Token& token, std::string_view text) { return token.is(text); };
  constexpr std::array<std::string_view, 3> chevrons{"<", "<", "<"};
  return !std::ranges::search(tokens, chevrons, same).empty();
}

bool is_plainly_host(const Declaration& function) {
  return function.name() == "main" || contains(function.head, "__host__") ||
         launches(function.tokens);
}

bool may_hold_host_code(const Sources& sources) {
  return std::ranges::any_of(sources, [](const auto& file) {
    const auto has = [&](const char* text) { return file.second.find(text) != std::string::npos; };
    return has("main") || has("<<<") || has("__host__");
  });
}

class Reach {
 public:
  void add_file(std::string_view text) {
    const Outline& file = outlines_.emplace_back(outline(text));
    for (const std::vector<Token>& directive : file.directives) {
      if (directive.size() > 1 && directive[0].is("define")) {
        unreached_.emplace(directive[1].text, Definition{directive, false});
      }
    }
    for (const Declaration& declaration : declarations(file.code)) {
      if (is_unannotated_function(declaration)) {
        unreached_.emplace(declaration.name(), Definition{declaration.tokens, true});
        has_host_code_ |= is_plainly_host(declaration);
      } else {
        add_names(declaration.tokens);
      }
    }
  }

  /// The tokens of the functions that nothing reaches.
  std::vector<std::string_view> host_tokens(std::string_view outside) {
    if (!has_host_code_) return {};
    for (const std::string_view word : words_in(outside)) pending_.push_back(word);
    while (!pending_.empty()) {
      const auto [first, last] = unreached_.equal_range(pending_.back());
      pending_.pop_back();
      for (auto at = first; at != last; ++at) add_names(at->second.tokens);
      unreached_.erase(first, last);
    }
    std::vector<std::string_view> tokens;
    for (const auto& [name, definition] : unreached_) {
      if (!definition.is_function) continue;
      for (const Token& token : definition.tokens) tokens.push_back(token.text);
    }
    return tokens;
  }

 private:
  void add_names(TokenSpan tokens) {
    for (const Token& token : tokens) {
      if (token.kind == Token::Kind::word) pending_.push_back(token.text);
    }
  }

  std::list<Outline> outlines_;
  std::unordered_multimap<std::string_view, Definition> unreached_;
  std::vector<std::string_view> pending_;
  bool has_host_code_ = false;
};

}  // namespace

void remove_host_code(Sources& sources, std::string_view outside) {
  if (!may_hold_host_code(sources)) return;
  Reach reach;
  for (const auto& [key, text] : sources) reach.add_file(text);
  for (const std::string_view token : reach.host_tokens(outside)) {
    const std::span text(const_cast<char*>(token.data()),
                         token.size());  // it points into `sources`
    std::ranges::replace_if(
        text, [](char c) { return c != '\n'; }, ' ');
  }
}

}  // namespace varitune
