// JSON as people write it. nlohmann/json gives no positions for values and takes no trailing
// commas, and a message about a space file has to say where the mistake is.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <varitune/value.hpp>

namespace varitune::reading {

/// Both count from 1, and columns count characters.
struct Position {
  std::uint32_t line = 1, column = 1;
};

/// Goes through a document once. Every mistake is an InputError with the file and the position.
class JsonCursor {
 public:
  enum class Kind { scalar, list, object };

  /// Decodes the bytes, in any usual encoding.
  JsonCursor(std::string_view bytes, std::string_view file);

  /// Moves to the next value.
  Kind next();
  Position position();

  /// Nothing for null. Python's NaN and Infinity are numbers.
  std::optional<Value> scalar();
  /// `read` is called before each element or member, and has to read it.
  void list(const std::function<void()>& read);
  void object(const std::function<void(std::string key, Position)>& read);
  /// Checks that nothing follows.
  void finish();

  [[noreturn]] void fail(Position where, std::string_view cause) const;

 private:
  char peek() const { return at_ < text_.size() ? text_[at_] : '\0'; }
  void skip_blanks();
  [[noreturn]] void unexpected(std::string_view wanted);
  void sequence(char closing, const std::function<void()>& read);
  std::string string();
  std::string_view word() const;

  std::string text_;
  std::string file_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  std::size_t counted_ = 0;  // the offset that `position_` stands for
  Position position_;
};

}  // namespace varitune::reading
