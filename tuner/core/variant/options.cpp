#include "core/variant/options.hpp"

#include <algorithm>
#include <cctype>

#include "core/support/text.hpp"

namespace varitune {
namespace {

/// Whether the flag's value, such as `-v` after `-Xptxas`, is itself a flag.
bool forwards_next(std::string_view flag) {
  return flag.find_first_of(" =") == std::string_view::npos &&
         (flag.starts_with("-X") || flag.ends_with("-options"));
}

/// Where the second flag starts, or the size. Quotes and brackets keep a value together.
std::size_t second_flag(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at + 2 < text.size(); ++at) {
    quoted ^= text[at] == '"' || text[at] == '\'';
    depth += (text[at] == '(' || text[at] == '{') - (text[at] == ')' || text[at] == '}');
    const std::string_view next = text.substr(at + (text[at + 1] == '"' ? 2 : 1));
    const bool starts_flag = std::isspace(static_cast<unsigned char>(text[at])) &&
                             next.size() > 1 && next[0] == '-' &&
                             (next[1] == '-' || std::isalpha(static_cast<unsigned char>(next[1])));
    if (starts_flag && !quoted && depth == 0 && !forwards_next(trim(text.substr(0, at)))) return at;
  }
  return text.size();
}

/// A flag for each macro of "A=1,B". None where it is one macro, as in "SIZES=1,2" or
/// "T=pair<A,B>".
std::vector<std::string> separate_defines(std::string_view list) {
  const std::vector<Token> tokens = tokenize(list);
  std::vector<std::string> flags;
  for (const TokenSpan item : split_list(tokens, ListOf::declarations)) {
    if (item.empty() || item[0].kind != Token::Kind::word || item.back().is("\\") ||
        (item.size() > 1 && !item[1].is("=")))
      return {};
    flags.push_back("-D" + std::string(extent(item)));
  }
  return flags.size() > 1 ? flags : std::vector<std::string>{};
}

}  // namespace

std::vector<std::string> split_options(std::span<const std::string> options) {
  std::vector<std::string> flags;
  for (const std::string& option : options) {
    for (std::string_view rest = trim(option); !rest.empty();) {
      const std::size_t end = second_flag(rest);
      const std::string_view flag = trim(rest.substr(0, end));
      flags.emplace_back(
          flag.starts_with("\"-") && flag.ends_with('"') ? flag.substr(1, flag.size() - 2) : flag);
      rest = trim(rest.substr(end));
    }
  }
  return flags;
}

std::optional<std::string> option_value(std::span<const std::string> options, std::size_t& at,
                                        std::initializer_list<std::string_view> flags) {
  const std::string_view option = trim(options[at]);
  for (const std::string_view flag : flags) {
    if (!option.starts_with(flag)) continue;
    std::string_view value = trim(option.substr(flag.size()));
    if (value.starts_with('=')) value.remove_prefix(1);
    if (value.empty() && at + 1 < options.size()) value = options[++at];
    if (value.size() > 1 && value.front() == '"' && value.back() == '"') {
      value = value.substr(1, value.size() - 2);
    }
    return std::string(value);
  }
  return std::nullopt;
}

SortedOptions sort_options(std::span<const std::string> given) {
  const std::vector<std::string> options = split_options(given);
  SortedOptions sorted;
  for (std::size_t at = 0; at < options.size(); ++at) {
    if (const auto dir = option_value(options, at, {"-I", "--include-path", "-isystem"})) {
      sorted.include_dirs.push_back(*dir);
    } else if (const auto file = option_value(options, at, {"-include", "--pre-include"})) {
      sorted.pre_includes.push_back(*file);
    } else {
      sorted.options.push_back(options[at]);
    }
  }
  return sorted;
}

std::vector<std::string> spell_out_defines(std::span<const std::string> given) {
  const std::vector<std::string> options = split_options(given);
  std::vector<std::string> spelt;
  for (std::size_t at = 0; at < options.size(); ++at) {
    const auto first = options.begin() + static_cast<std::ptrdiff_t>(at);
    std::vector<std::string> flags;
    if (const auto list = option_value(options, at, {"-D", "--define-macro"})) {
      flags = separate_defines(*list);
    } else if (auto host = option_value(options, at, {"-Xcompiler", "--compiler-options"})) {
      std::ranges::replace(*host, ',', ' ');
      for (const std::string& flag : split_options({&*host, 1})) {
        if (flag.starts_with("-D") || flag.starts_with("-U")) flags.push_back(flag);
      }
    }
    if (flags.empty()) flags.assign(first, options.begin() + static_cast<std::ptrdiff_t>(at + 1));
    spelt.insert(spelt.end(), flags.begin(), flags.end());
  }
  return spelt;
}

GivenMacros defined_macros(std::span<const std::string> given) {
  const std::vector<std::string> options = spell_out_defines(given);
  GivenMacros macros;
  for (std::size_t at = 0; at < options.size(); ++at) {
    const auto text = option_value(options, at, {"-D", "--define-macro"});
    if (!text) continue;
    const std::size_t equals = text->find('=');
    macros[text->substr(0, equals)] = equals == std::string::npos ? "1" : text->substr(equals + 1);
  }
  return macros;
}

Root resolve_root(const Space& space, const std::string& source, const Scope& scope) {
  const auto expand = [&](const std::string& text) { return substitute(text, scope, space.file); };
  const SortedOptions sorted = sort_options(space.options);
  Root root{source_key(expand(source)), {}, {}};
  for (const auto* dirs : {&space.include_dirs, &sorted.include_dirs}) {
    for (const std::string& dir : *dirs) root.include_dirs.push_back(source_key(expand(dir)));
  }
  for (const std::string& name : sorted.pre_includes) root.pre_includes.push_back(expand(name));
  return root;
}

}  // namespace varitune
