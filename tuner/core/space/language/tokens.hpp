#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/space/language/datum.hpp"

namespace varitune::language {

struct Token {
  /// Keywords count as symbols.
  enum class Kind { end, symbol, name, constant, string } kind = Kind::end;
  std::size_t offset = 0;
  std::string text;  // a string's is its content; `&&`, `||` and `!` are `and`, `or` and `not`
  Datum constant;
};

/// The last token is the end. Throws InputError.
std::vector<Token> tokenize(std::string_view text);

/// Letters, digits and underscores, with no digit first.
bool is_identifier(std::string_view text);
/// Whether it has a meaning of its own in expressions, as `and` and `True` do.
bool is_keyword(std::string_view text);

}  // namespace varitune::language
