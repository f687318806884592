#include "launch/compile/conditions.hpp"

#include <algorithm>
#include <utility>

#include "core/support/text.hpp"

namespace varitune {
namespace {

/// Whether a directive, from its keyword on, is `ifndef __CUDACC_RTC__` in any spelling.
bool excludes_nvrtc(std::span<const Token> directive) {
  std::string text;
  for (const Token& token : directive) text += token.is("(") || token.is(")") ? "" : token.text;
  return text == "ifndef__CUDACC_RTC__" || text == "if!defined__CUDACC_RTC__";
}

}  // namespace

Conditions::Conditions(std::span<const Token> tokens, std::span<const Program::Macro> given) {
  read(tokens);
  for (const Program::Macro& macro : given) {
    given_.insert(macro.name);
    bodies_.emplace(macro.name, values_.emplace_back(tokenize(macro.value)));
  }
}

void Conditions::read(std::span<const Token> tokens) {
  std::vector<std::size_t> open;
  std::size_t skipped_from = SIZE_MAX;  // the depth of a branch that NVRTC does not take
  while (!tokens.empty()) {
    const Line line(tokens.begin(),
                    std::ranges::find(tokens.subspan(1), true, &Token::starts_line));
    tokens = tokens.subspan(line.size());
    const bool is_directive = opens_directive(line[0]) && line.size() > 1;
    const std::string_view keyword = is_directive ? line[1].text : "";
    const bool continues = keyword.starts_with("el") || keyword == "endif";
    if (continues && open.size() == skipped_from) skipped_from = SIZE_MAX;
    if (keyword.starts_with("if")) {
      open.push_back(groups_.size());
      groups_.emplace_back();
      if (excludes_nvrtc(line.subspan(1))) skipped_from = std::min(skipped_from, open.size());
    }
    if (keyword == "endif" && !open.empty()) open.pop_back();
    if (open.size() >= skipped_from) continue;

    if (continues || keyword.starts_with("if")) {
      if (!open.empty() && keyword != "endif")
        groups_[open.back()].conditions.push_back(line.subspan(2));
    } else if (is_among(keyword, "define undef") && line.size() > 2) {
      if (keyword == "define") bodies_.emplace(line[2].text, line.subspan(3));
      for (const std::size_t group : open) groups_[group].macros.push_back(line[2].text);
    } else {
      for (const std::size_t group : open) groups_[group].has_code = true;
      for (const Token& token : line) in_code_.insert(token.text);
    }
  }
}

std::set<std::string_view> Conditions::open_names() const {
  // What the code or a condition that matters reads makes the groups that define it matter too.
  std::set<std::string_view> used = in_code_, tested;
  const auto add = [&](std::set<std::string_view>& names, Line line) {
    for (const Token& token : line) {
      if (token.kind == Token::Kind::word) names.insert(token.text);
    }
  };
  const auto is_used = [&](std::string_view name) {
    return used.contains(name) || tested.contains(name);
  };
  for (std::size_t known = SIZE_MAX;
       std::exchange(known, used.size() + tested.size()) != used.size() + tested.size();) {
    for (const Group& group : groups_) {
      if (!group.has_code && std::ranges::none_of(group.macros, is_used)) continue;
      for (const Line condition : group.conditions) add(tested, condition);
    }
    for (const auto& [name, body] : bodies_) {
      if (used.contains(name)) add(used, body);
      if (tested.contains(name)) add(tested, body);
    }
  }
  std::erase_if(tested, [&](std::string_view name) {
    return is_among(name, "defined true false __cplusplus") || name.starts_with("__CUDA") ||
           given_.contains(name);
  });
  return tested;
}

}  // namespace varitune
