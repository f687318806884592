// A source file's outline, as far as tokens show it. Conditions are not evaluated.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <unordered_set>

#include "core/source/sources.hpp"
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
  bool is_kernel() const;
  std::string_view name() const { return head.back().text; }
  /// Whether it is `main`, is marked `__host__` alone, or launches a kernel without being one.
  bool runs_on_host() const;
};

std::vector<Declaration> declarations(TokenSpan code);

/// The position of the bracket that closes the one at `open`, or the size where none does.
std::size_t closing_bracket(TokenSpan tokens, std::size_t open);

/// Whether a list declares names, as in `Pair<A, B> pair`, or computes, as in `a < b, c > d`.
enum class ListOf { expressions, declarations };

/// The position of the first of the `marks`, such as ", ;", that stands outside brackets and
/// template arguments. The size where there is none.
std::size_t find_outer(TokenSpan tokens, std::string_view marks, ListOf kind = ListOf::expressions);

/// The items between the outer separators.
std::vector<TokenSpan> split_list(TokenSpan tokens, ListOf kind = ListOf::expressions,
                                  std::string_view separator = ",");

/// The items between the bracket at `open` and its partner.
std::vector<TokenSpan> bracketed(TokenSpan tokens, std::size_t open);

bool contains(TokenSpan tokens, std::string_view text);

/// Whether the tokens from `at` on are these one-character marks, such as "<<<".
bool spells(TokenSpan tokens, std::size_t at, std::string_view marks);

using Words = std::unordered_set<std::string_view>;

/// Adds to `reached` the words of `start`, then those of all that they name, and so on. `named` is
/// asked once for each new word.
void reach(TokenSpan start, Words& reached,
           const std::function<std::vector<TokenSpan>(std::string_view word)>& named);

/// Whether a `#define` is that of a macro with arguments.
bool takes_arguments(TokenSpan definition);

/// The text from the first token to the last.
std::string_view extent(TokenSpan tokens);

/// Tokens as text, with a space only between two words.
std::string text_of(TokenSpan tokens);

/// Writes spaces over tokens that point into `sources`. Line ends stay.
void blank(Sources& sources, TokenSpan tokens);

}  // namespace varitune
