#include "tools/draft/host_code.hpp"

#include <algorithm>

#include "core/source/kernel_code.hpp"
#include "core/support/text.hpp"

namespace varitune {
namespace {

/// What a dim3 has where it is given nothing.
constexpr Token unit_extent{Token::Kind::number, "1", false};

/// The expression that starts at `from` and ends with its statement or its list item.
TokenSpan expression_from(TokenSpan tokens, std::size_t from) {
  return tokens.subspan(from, find_outer(tokens.subspan(from), "; , ) }"));
}

bool declares_dim3(TokenSpan tokens, std::size_t at) {
  if (!is_among(tokens[at - 1].text, "dim3 ,")) return false;
  while (at > 0 && !is_among(tokens[at].text, "; { dim3")) --at;
  return tokens[at].is("dim3");
}

/// The bytes of a row, where the name at `at` is the pitch that `cudaMallocPitch` sets. No pitch is
/// less.
std::optional<TokenSpan> pitched_row(TokenSpan tokens, std::size_t at) {
  std::size_t call = at;
  while (call > 0 && !is_among(tokens[call].text, "; cudaMallocPitch")) --call;
  if (!tokens[call].is("cudaMallocPitch") || !tokens[call + 1].is("(")) return std::nullopt;
  const std::vector<TokenSpan> arguments = bracketed(tokens, call + 1);
  if (arguments.size() != 4 || !contains(arguments[1], tokens[at].text)) return std::nullopt;
  return arguments[2];
}

/// The values that some statements give a name, in their order.
std::vector<HostExpression> assignments(TokenSpan tokens, const HostName& name,
                                        const Declaration* function) {
  std::vector<HostExpression> found;
  const auto assigns = [&](std::size_t at) {
    return spells(tokens, at, "=") && !spells(tokens, at, "==");
  };
  for (std::size_t at = 1; at + 1 < tokens.size(); ++at) {
    if (!tokens[at].is(name.name) || is_among(tokens[at - 1].text, ". >")) continue;
    if (const std::optional<TokenSpan> row = pitched_row(tokens, at)) {
      found.push_back({*row, function});
    } else if (assigns(at + 1)) {
      found.push_back({expression_from(tokens, at + 2), function, name.axis});
    } else if (spells(tokens, at + 1, "." + std::string(axis_name(name.axis))) && assigns(at + 3)) {
      found.push_back({expression_from(tokens, at + 4), function});
    } else if (is_among(tokens[at + 1].text, "( { ; ,") && declares_dim3(tokens, at)) {
      const auto extents = is_among(tokens[at + 1].text, "( {") ? bracketed(tokens, at + 1)
                                                                : std::vector<TokenSpan>{};
      found.push_back(
          {name.axis < std::ssize(extents) ? extents[name.axis] : TokenSpan(&unit_extent, 1),
           function});
    }
  }
  return found;
}

/// What callers pass for a function's parameter.
std::vector<HostExpression> passed_arguments(const SourceIndex& index, const Declaration& function,
                                             const HostName& name) {
  const std::vector<TokenSpan> parameters = split_list(function.parameters, ListOf::declarations);
  const auto position = static_cast<std::size_t>(
      std::ranges::find_if(parameters, [&](TokenSpan each) { return contains(each, name.name); }) -
      parameters.begin());
  std::vector<HostExpression> found;
  if (position == parameters.size()) return found;
  for (const auto& [key, caller] : index.functions) {
    if (&caller == &function) continue;
    for (std::size_t at = caller.head.size(); at + 1 < caller.tokens.size(); ++at) {
      if (!caller.tokens[at].is(function.name()) || !caller.tokens[at + 1].is("(")) continue;
      const std::vector<TokenSpan> arguments = bracketed(caller.tokens, at + 1);
      if (position < arguments.size()) found.push_back({arguments[position], &caller, name.axis});
    }
  }
  return found;
}

/// The part of its function that comes before an expression.
TokenSpan code_before(const HostExpression& use) {
  if (use.function == nullptr) return {};
  const TokenSpan all = use.function->tokens;
  return {all.begin(),
          std::ranges::find(all, use.tokens.data(), [](const Token& each) { return &each; })};
}

std::optional<LaunchSite> read_launch(const Declaration& function, std::size_t name) {
  const TokenSpan tokens = function.tokens;
  const auto next = [&](std::size_t at, std::string_view marks) {
    while (at < tokens.size() && !tokens[at].is(";") && !spells(tokens, at, marks)) ++at;
    return spells(tokens, at, marks) ? at : 0;
  };
  const std::size_t open = spells(tokens, name + 1, "<") ? next(name + 1, "<<<") : 0;
  const std::size_t close = open == 0 ? 0 : next(open, ">>>(");
  if (close == 0) return std::nullopt;
  LaunchSite site{&function,
                  {},
                  split_list(tokens.subspan(open + 3, close - open - 3)),
                  bracketed(tokens, close + 3)};
  if (open > name + 2)
    site.template_arguments = split_list(tokens.subspan(name + 2, open - name - 3));
  return site.shape.size() < 2 ? std::nullopt : std::optional(site);
}

}  // namespace

HostExpression HostExpression::component() const {
  const std::size_t open = !tokens.empty() && tokens[0].is("dim3") ? 1 : 0;
  if (!spells(tokens, open, "{") && (open == 0 || !spells(tokens, open, "("))) return *this;
  const std::vector<TokenSpan> extents = bracketed(tokens, open);
  return with(axis < std::ssize(extents) ? extents[axis] : TokenSpan(&unit_extent, 1));
}

std::optional<HostName> as_name(const HostExpression& expression) {
  const TokenSpan tokens = expression.tokens;
  if (tokens.empty() || tokens[0].kind != Token::Kind::word) return std::nullopt;
  const std::string first(tokens[0].text);
  if (tokens.size() == 1) return HostName{first, expression.axis};
  const bool is_member =
      (tokens.size() == 3 && tokens[1].is(".")) || (tokens.size() == 4 && spells(tokens, 1, "->"));
  if (!is_member || expression.axis > 0) return std::nullopt;
  const std::string_view member = tokens.back().text;
  return is_among(member, "x y z") ? HostName{first, member[0] - 'x'}
                                   : HostName{first + '_' + std::string(member)};
}

std::vector<LaunchSite> find_launches(const SourceIndex& index, std::string_view kernel) {
  std::vector<LaunchSite> sites;
  for (const auto& [name, function] : index.functions) {
    for (std::size_t at = function.head.size(); at < function.tokens.size(); ++at) {
      if (!function.tokens[at].is(kernel)) continue;
      if (std::optional<LaunchSite> site = read_launch(function, at))
        sites.push_back(std::move(*site));
    }
  }
  std::ranges::stable_partition(sites, [&](const LaunchSite& site) {
    return site.shape[0].empty() || index.is_live(site.shape[0][0]);
  });
  return sites;
}

std::vector<HostExpression> find_definitions(const SourceIndex& index, const HostName& name,
                                             const HostExpression& use) {
  std::vector<HostExpression> found = assignments(code_before(use), name, use.function);
  std::ranges::reverse(found);
  const auto add = [&](const std::vector<HostExpression>& more) {
    found.insert(found.end(), more.begin(), more.end());
  };
  if (use.function != nullptr) add(passed_arguments(index, *use.function, name));
  if (!found.empty()) return found;
  for (const TokenSpan* macro : all_named(index.macros, name.name)) {
    if (!takes_arguments(*macro))
      found.insert(found.begin(), {macro->subspan(2), use.function, name.axis});
  }
  for (const TokenSpan* global : all_named(index.others, name.name))
    add(assignments(*global, name, nullptr));
  return found;
}

std::string type_of(const HostExpression& expression) {
  const TokenSpan tokens = expression.tokens;
  if (tokens.empty() || expression.function == nullptr) return "";
  const std::string_view first = tokens[0].text;
  if (tokens[0].kind == Token::Kind::number)
    return first.find('.') == first.npos ? "int" : first.ends_with('f') ? "float" : "double";
  if (tokens.size() > 1) return is_among(tokens[1].text, "{ (") ? std::string(first) : "";

  // Its first mention is its declaration, which starts with the type.
  const TokenSpan code = code_before(expression);
  auto at = static_cast<std::size_t>(std::ranges::find(code, first, &Token::text) - code.begin());
  if (at == code.size()) return "";
  const bool is_parameter = contains(expression.function->parameters, first);
  while (at > 0 && !is_among(code[at - 1].text, is_parameter ? "( ," : "; { }")) --at;
  std::vector<std::string> words;
  for (; at + 1 < code.size() && code[at].kind == Token::Kind::word &&
         (code[at + 1].kind == Token::Kind::word || is_among(code[at + 1].text, "* &"));
       ++at) {
    if (!is_among(code[at].text, "const constexpr static")) words.emplace_back(code[at].text);
  }
  return join(words, " ");
}

std::vector<HostExpression> find_allocation(const SourceIndex& index,
                                            const HostExpression& pointer) {
  constexpr int longest_chain = 6;
  HostExpression use = pointer;
  for (int step = 0; step < longest_chain && use.tokens.size() == 1; ++step) {
    const TokenSpan code = code_before(use);
    for (std::size_t at = code.size(); at-- > 1;) {
      if (!code[at].is("(") ||
          !is_among(code[at - 1].text,
                    "cudaMalloc cudaMallocManaged cudaMallocAsync cudaMallocPitch"))
        continue;
      const std::vector<TokenSpan> arguments = bracketed(code, at);
      if (arguments.size() < 2 || !contains(arguments[0], use.tokens[0].text)) continue;
      if (arguments.size() == 4 && code[at - 1].is("cudaMallocPitch"))
        return {use.with(arguments[2]), use.with(arguments[3])};
      return {use.with(arguments[1])};
    }
    const std::vector<HostExpression> sources = find_definitions(index, {text_of(use.tokens)}, use);
    if (sources.empty()) break;
    use = sources.front();
  }
  return {};
}

}  // namespace varitune
