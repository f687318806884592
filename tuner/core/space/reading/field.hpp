#pragma once

#include <initializer_list>
#include <span>

#include "core/space/expression.hpp"
#include "core/space/reading/json_cursor.hpp"

namespace varitune::reading {

/// A JSON value that knows where it was written.
struct Item {
  JsonCursor::Kind kind = JsonCursor::Kind::scalar;
  Position position, key_position;
  std::string key;
  std::optional<Value> scalar;
  std::vector<Item> children;

  static Item parse(std::string_view text, std::string_view file);
};

/// Words a place, given a position and a path such as "arguments[1].shape".
using Locator = std::function<std::string(Position, const std::string& path)>;

/// An item with the way to it. Each accessor throws InputError, with the place, where the item is
/// not what it asks for.
class Field {
 public:
  Field(const Item& item, const Locator& locator, std::string path = {})
      : item_(&item), locator_(&locator), path_(std::move(path)) {}

  /// "blur.json:12:18: arguments[1].shape".
  std::string place() const;
  [[noreturn]] void fail(std::string_view cause) const;
  /// Fails with "expected <wanted>, found ...".
  [[noreturn]] void expected(std::string_view wanted) const;

  const std::string& key() const { return item_->key; }
  bool is_list() const { return item_->kind == JsonCursor::Kind::list; }
  bool is_object() const { return item_->kind == JsonCursor::Kind::object; }
  bool is_string() const { return item_->scalar && item_->scalar->is_string(); }

  const Value& value() const;
  const std::string& string() const;
  bool boolean() const;
  /// A string is an expression, and a number or a boolean stands for itself.
  Expression expression() const;
  /// The position of its string among `words`.
  std::size_t choice(std::initializer_list<std::string_view> words) const;

  std::vector<Field> elements(std::size_t most = SIZE_MAX) const;
  /// Takes anything but a list as a list of one.
  std::vector<Field> one_or_more(std::size_t most = SIZE_MAX) const;
  std::vector<Field> members(std::size_t most = SIZE_MAX) const;

  /// Checks that it is an object with no keys but these.
  void allow(std::span<const std::string> keys) const;
  std::optional<Field> find(std::string_view key) const;
  Field at(std::string_view key) const;

 private:
  Field member(const Item& child) const;
  void check_length(std::size_t most) const;

  const Item* item_;
  const Locator* locator_;
  std::string path_;
};

/// "unknown <what> 'name' (did you mean 'other'?)".
std::string unknown(std::string_view what, std::string_view name,
                    std::span<const std::string> known);

}  // namespace varitune::reading
