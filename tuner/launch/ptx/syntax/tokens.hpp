#pragma once

#include <string>
#include <string_view>

namespace varitune::ptx {

struct Token {
  enum Kind {
    word,       // a name, an opcode with its modifiers, or a number
    directive,  // a dot and a name
    string,
    punctuation,  // one character
    end,
  };
  Kind kind = end;
  std::string_view text;
  int line = 1;
};

/// The tokens of PTX, without its comments. They point into the text.
class Tokens {
 public:
  Tokens(std::string_view text, std::string_view file);

  const Token& peek() const { return next_; }
  bool at(std::string_view text) const { return next_.text == text; }
  /// Throws at the end of the text, so that no loop over tokens can run on.
  Token take();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  std::string_view take_word(std::string_view what);

  const Token& last() const { return last_; }
  /// The text from the start of `first` to the end of the last token taken.
  std::string since(const Token& first) const;

  /// Throws an InputError that names the file and the line.
  [[noreturn]] void fail(int line, std::string_view cause) const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  void skip_space();
  void scan();

  std::string_view text_, file_;
  std::size_t at_ = 0;
  int line_ = 1;
  Token last_, next_;
};

}  // namespace varitune::ptx
