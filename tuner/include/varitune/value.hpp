#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace varitune {

/// The value of a parameter or of a problem: a boolean, an integer, a real number or a string.
class Value {
 public:
  /// An integer is held as uint64 only where int64 cannot hold it.
  using Storage = std::variant<bool, std::int64_t, std::uint64_t, double, std::string>;

  Value() : storage_(std::int64_t{0}) {}
  Value(bool value) : storage_(value) {}
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  Value(T value) : storage_(static_cast<std::int64_t>(value)) {
    if (std::is_unsigned_v<T> && static_cast<std::int64_t>(value) < 0) {
      storage_ = static_cast<std::uint64_t>(value);
    }
  }
  Value(double value) : storage_(value) {}
  Value(std::string value) : storage_(std::move(value)) {}
  Value(std::string_view value) : storage_(std::string(value)) {}
  Value(const char* value) : storage_(std::string(value)) {}

  /// Reads what a user types: `true`, `12`, `0.5`, or else a string.
  static Value parse(std::string_view text);

  bool is_bool() const { return std::holds_alternative<bool>(storage_); }
  bool is_real() const { return std::holds_alternative<double>(storage_); }
  bool is_string() const { return std::holds_alternative<std::string>(storage_); }
  bool is_integer() const { return !is_bool() && !is_real() && !is_string(); }

  /// These throw InputError rather than truncate, wrap, or read a string as a number.
  std::int64_t as_int() const;
  std::uint64_t as_uint() const;
  double as_double() const;
  const std::string& as_string() const;
  /// Whether it is neither zero nor the empty string.
  bool as_bool() const;

  /// Real numbers keep every digit, and strings have no quotes.
  std::string text() const;
  /// As `text`, but in double quotes where `Values::parse` would read that as something else.
  std::string quoted_text() const;

  const Storage& storage() const { return storage_; }

  /// Numbers compare by value whatever their kind, and sort before strings.
  friend bool operator==(const Value& a, const Value& b);
  friend bool operator!=(const Value& a, const Value& b) { return !(a == b); }
  friend bool operator<(const Value& a, const Value& b);

 private:
  Storage storage_;
};

/// Named values, kept in the order given. The order plays no part in comparisons.
class Values {
 public:
  using Entry = std::pair<std::string, Value>;

  Values() = default;
  Values(std::initializer_list<Entry> entries);

  /// Reads `name=value,name=value`. A value in double quotes is a string, whatever it holds, and
  /// there `""` is one quote. Throws InputError.
  static Values parse(std::string_view text);

  const Value* find(std::string_view name) const;
  /// Throws InputError where the name is missing.
  const Value& at(std::string_view name) const;
  void set(std::string name, Value value);

  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }
  void reserve(std::size_t count) { entries_.reserve(count); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

  /// `name=value` for each entry, in order.
  std::string text(std::string_view separator = ",") const;
  /// The text that `parse` reads back.
  std::string quoted_text() const;
  /// A string that two sets share exactly when they are equal.
  std::string key() const;

  friend bool operator==(const Values& a, const Values& b);
  friend bool operator!=(const Values& a, const Values& b) { return !(a == b); }

 private:
  std::vector<Entry> entries_;
};

/// What the caller cannot choose: sizes, an element type.
using Problem = Values;
/// What the tuner chooses: a value for each parameter.
using Configuration = Values;

std::ostream& operator<<(std::ostream& stream, const Value& value);
std::ostream& operator<<(std::ostream& stream, const Values& values);

}  // namespace varitune
