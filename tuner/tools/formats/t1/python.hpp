// Putting together the text of expressions.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace varitune::t1 {

using Replacements = std::map<std::string, std::string, std::less<>>;

bool is_identifier(std::string_view text);

/// Replaces whole names outside quotes. A key may have a one-digit index, as `ProblemSize[0]`.
std::string replace_names(std::string_view text, const Replacements& replacements);

/// `text` in brackets, unless it is a single name, number or list.
std::string operand(const std::string& text);

/// `text` cut to a whole number, as Kernel Tuner does with every size.
std::string truncated(const std::string& text);

}  // namespace varitune::t1
