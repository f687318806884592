#include "tools/formats/t1/draft.hpp"

#include <algorithm>

#include "core/source/tokens.hpp"

namespace varitune::t1 {
namespace {

bool is_word(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(), is_word_character);
}

/// The length of the name, number, quoted string or other character at the start of `text`.
std::size_t token_length(std::string_view text) {
  if (text[0] == '\'' || text[0] == '"') {
    return std::min(text.find(text[0], 1), text.size() - 1) + 1;
  }
  const auto length = std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin();
  return std::max<std::size_t>(length, 1);
}

}  // namespace

std::string replace_names(std::string_view text, const Replacements& replacements) {
  constexpr std::size_t index_length = 3;
  std::string result;
  while (!text.empty()) {
    std::string_view token = text.substr(0, token_length(text));
    const std::string_view indexed = text.substr(0, token.size() + index_length);
    if (indexed.ends_with(']') && replacements.contains(indexed)) token = indexed;
    const auto found = replacements.find(token);
    result += found == replacements.end() ? token : found->second;
    text.remove_prefix(token.size());
  }
  return result;
}

std::string operand(const std::string& text) {
  const bool is_list = text.starts_with('[') && text.find(']') == text.size() - 1;
  return is_word(text) || is_list ? text : "(" + text + ")";
}

std::string truncated(const std::string& text) {
  const bool may_be_real = text.find_first_of("./") != std::string::npos;
  return may_be_real ? "int(" + text + ")" : text;
}

}  // namespace varitune::t1
