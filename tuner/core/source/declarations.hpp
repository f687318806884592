// A source file's outline, as far as tokens show it. Conditions are not evaluated.
#pragma once

#include <span>
#include <string>

#include "core/source/tokens.hpp"

namespace varitune {

using TokenSpan = std::span<const Token>;

/// A file's tokens, parted into preprocessor directives and the rest.
struct Outline {
  std::vector<std::vector<Token>> directives;  // each without its `#`
  std::vector<Token> code;
};

Outline outline(std::string_view source);

/// Something declared at namespace scope. Its spans point into the code.
struct Declaration {
  std::string scope;  // "image::"
  TokenSpan tokens;   // up to its `;` or its body's `}`
  TokenSpan head;     // what comes before a function's parameters, ending with its name
  TokenSpan parameters;

  bool is_function() const { return !head.empty(); }
  std::string_view name() const { return head.back().text; }
};

std::vector<Declaration> declarations(TokenSpan code);

/// The position of the bracket that closes the one at `open`, or the size where none does.
std::size_t closing_bracket(TokenSpan tokens, std::size_t open);

bool contains(TokenSpan tokens, std::string_view text);

/// Whether a `#define` is that of a macro with arguments.
bool takes_arguments(TokenSpan definition);

/// The text from the first token to the last.
std::string_view extent(TokenSpan tokens);

/// Writes spaces over a part of a text that is not const. Line ends stay.
void blank(std::string_view part);

}  // namespace varitune
