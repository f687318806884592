#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <varitune/value.hpp>

namespace varitune::language {

/// Wide enough that int64 and uint64 mix exactly, and that `2**64 - 1` can be written.
using Integer = __int128_t;

/// A value during evaluation. It owns nothing, so that copying it costs next to nothing.
struct Datum {
  /// `missing` is a name without a value. Its `string` says why, should it be read.
  enum class Kind : std::uint8_t { boolean, integer, real, string, list, missing };
  using List = std::vector<Datum>;

  union {
    Integer integer = 0;  // booleans too
    double real;
    const std::string* string;
    const List* list;
  };
  Kind kind = Kind::integer;

  Datum() = default;
  explicit Datum(bool value) : integer(value), kind(Kind::boolean) {}
  explicit Datum(Integer value) : integer(value) {}
  explicit Datum(double value) : real(value), kind(Kind::real) {}
  explicit Datum(const std::string* value) : string(value), kind(Kind::string) {}
  explicit Datum(const List* value) : list(value), kind(Kind::list) {}

  /// Refers to `value`'s string, if it is one.
  static Datum of(const Value& value);
  static Datum missing(const std::string* reason);

  bool is_whole() const { return kind <= Kind::integer; }
  bool is_number() const { return kind <= Kind::real; }
  bool is_string() const { return kind == Kind::string; }
  bool is_list() const { return kind == Kind::list; }

  bool truth() const {
    if (is_whole()) return integer != 0;
    if (is_number()) return real != 0;
    return is_string() ? !string->empty() : !list->empty();
  }

  // These throw InputError on other kinds.
  double number() const;
  /// Takes a real number too, where it has no fraction.
  Integer whole() const;
  const List& elements() const;
  Value value() const;

  /// As an expression would write it, cut short where it is long.
  std::string text() const;
};

/// `text`, cut short with "..." where it is too long for a message.
std::string abridge(std::string_view text);

}  // namespace varitune::language
