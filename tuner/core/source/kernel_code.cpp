#include "core/source/kernel_code.hpp"

#include <algorithm>
#include <set>

#include "core/support/text.hpp"

namespace varitune {
namespace {

bool is_member_at(TokenSpan tokens, std::size_t at, std::string_view built_in, int axis) {
  return at + 2 < tokens.size() && tokens[at].is(built_in) && tokens[at + 2].is(axis_name(axis));
}

}  // namespace

KernelCode::KernelCode(const SourceIndex& index, std::string_view kernel) {
  for (const Declaration* function : all_named(index.functions, kernel)) {
    if (!function->is_kernel()) continue;
    if (body_.empty() || index.is_live(function->head.back()))
      body_ = function->tokens.subspan(function->head.size() + function->parameters.size() + 2);
    add(index, function->tokens);
  }
  for (const Outline& file : index.files) read_conditions(index, file);
}

void KernelCode::add(const SourceIndex& index, TokenSpan tokens) {
  note(tokens);
  reach(tokens, words_, [&](std::string_view word) {
    std::vector<TokenSpan> named;
    for (const Declaration* function : all_named(index.functions, word)) {
      if (!function->runs_on_host()) named.push_back(function->tokens);
    }
    for (const auto* map : {&index.macros, &index.others}) {
      for (const TokenSpan* each : all_named(*map, word)) named.push_back(*each);
    }
    for (const TokenSpan part : named) note(part);
    return named;
  });
}

void KernelCode::note(TokenSpan part) {
  parts_.push_back(part);
  while (!part.empty() && part.front().from_macro) part = part.subspan(1);
  while (!part.empty() && part.back().from_macro) part = part.first(part.size() - 1);
  if (part.empty()) return;
  const std::less<const char*> before;
  const char *start = part.front().text.data(), *end = part.back().text.data();
  if (before(end, start)) std::swap(start, end);
  auto other = starts_by_end_.lower_bound(start);
  for (; other != starts_by_end_.end() && !before(end, other->second);
       other = starts_by_end_.erase(other)) {
    start = std::min(start, other->second, before);
    end = std::max(end, other->first, before);
  }
  starts_by_end_.emplace(end, start);
}

bool KernelCode::meets_code(const Token& first, const Token& last) const {
  const auto next = starts_by_end_.upper_bound(first.text.data());
  return next != starts_by_end_.end() && std::less<>()(next->second, last.text.data());
}

void KernelCode::read_conditions(const SourceIndex& index, const Outline& file) {
  std::vector<std::vector<TokenSpan>> open;  // each `#if` with its `#elif`s
  for (const TokenSpan directive : file.directives) {
    if (directive[0].text.starts_with("if")) open.push_back({directive});
    if (directive[0].is("pragma") && meets_code(directive[0], directive[0])) add(index, directive);
    if (open.empty()) continue;
    if (directive[0].is("elif")) open.back().push_back(directive);
    if (!directive[0].is("endif")) continue;
    if (meets_code(open.back().front().front(), directive[0])) {
      for (const TokenSpan condition : open.back()) add(index, condition);
    }
    open.pop_back();
  }
}

bool KernelCode::reads_any(std::string_view prefix) const {
  return std::ranges::any_of(words_,
                             [&](std::string_view word) { return word.starts_with(prefix); });
}

bool KernelCode::reads(std::string_view built_in, int axis) const {
  return std::ranges::any_of(parts_, [&](TokenSpan part) {
    for (std::size_t at = 0; at < part.size(); ++at) {
      if (is_member_at(part, at, built_in, axis)) return true;
    }
    return false;
  });
}

std::vector<std::string_view> KernelCode::block_strides(int axis) const {
  std::vector<std::string_view> strides;
  std::set<std::string_view> copies;  // as in `int bx = blockIdx.x;`
  for (const TokenSpan part : parts_) {
    for (std::size_t at = 4; at + 4 < part.size(); ++at) {
      const bool is_member = is_member_at(part, at, "blockIdx", axis);
      if (!is_member && !copies.contains(part[at].text)) continue;
      const std::size_t after = at + (is_member ? 3 : 1);
      if (part[at - 1].is("=") && is_among(part[after].text, "; ,"))
        copies.insert(part[at - 2].text);
      if (part[at - 1].is("*")) strides.push_back(part[at - (part[at - 3].is(".") ? 4 : 2)].text);
      if (part[after].is("*")) strides.push_back(part[after + 1].text);
    }
  }
  return strides;
}

KernelCode::Access KernelCode::access(std::string_view pointer) const {
  std::set<Access> seen;
  for (std::size_t at = 1; at + 1 < body_.size(); ++at) {
    if (!body_[at].is(pointer)) continue;
    const bool is_indexed = body_[at + 1].is("[");
    std::size_t after = is_indexed ? closing_bracket(body_, at + 1) + 1 : at + 1;
    while (after + 2 < body_.size() && body_[after].is(".")) after += 2;
    if (after + 1 >= body_.size() || body_[at - 1].is("&") ||
        (!is_indexed && !body_[at - 1].is("*")))
      return Access::unknown;
    const std::string_view next = body_[after].text, then = body_[after + 1].text;
    const auto steps = [](std::string_view a, std::string_view b) {
      return a == b && is_among(a, "+ -");
    };
    if ((is_among(next, "+ - * / % | & ^") && then == "=") || next == "[" || steps(next, then) ||
        (at > 1 && steps(body_[at - 2].text, body_[at - 1].text))) {
      return Access::unknown;
    }
    seen.insert(next == "=" && then != "=" ? Access::writes : Access::reads);
  }
  return seen.size() == 1 ? *seen.begin() : Access::unknown;
}

}  // namespace varitune
