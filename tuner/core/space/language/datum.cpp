#include "core/space/language/datum.hpp"

#include <fmt/format.h>

#include <cmath>

#include <varitune/error.hpp>

namespace varitune::language {

Datum Datum::of(const Value& value) {
  return std::visit(
      []<typename T>(const T& held) {
        if constexpr (std::is_same_v<T, std::string>) {
          return Datum(&held);
        } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double>) {
          return Datum(held);
        } else {
          return Datum(Integer{held});
        }
      },
      value.storage());
}

Datum Datum::missing(const std::string* reason) {
  Datum datum(reason);
  datum.kind = Kind::missing;
  return datum;
}

double Datum::number() const {
  if (!is_number()) throw InputError(text() + " is not a number");
  return is_whole() ? static_cast<double>(integer) : real;
}

Integer Datum::whole() const {
  if (is_whole()) return integer;
  if (number() != std::floor(real)) throw InputError(text() + " is not a whole number");
  if (std::abs(real) >= 0x1p127) throw InputError(text() + " is too large for an integer");
  return static_cast<Integer>(real);
}

const Datum::List& Datum::elements() const {
  if (!is_list()) throw InputError(text() + " is not a list");
  return *list;
}

Value Datum::value() const {
  if (kind == Kind::boolean) return integer != 0;
  if (kind == Kind::real) return real;
  if (is_string()) return *string;
  if (!is_whole()) throw InputError(text() + " is a list, where one value is needed");
  if (integer < INT64_MIN || integer > UINT64_MAX) {
    throw InputError(text() + " does not fit a 64-bit integer");
  }
  return integer < 0 ? Value(static_cast<std::int64_t>(integer))
                     : Value(static_cast<std::uint64_t>(integer));
}

std::string Datum::text() const {
  if (kind == Kind::integer) return fmt::format("{}", integer);
  if (is_number()) return value().text();
  if (!is_list()) return fmt::format("'{}'", abridge(*string));
  constexpr std::size_t most = 4;
  std::string shown;
  for (std::size_t i = 0; i < list->size() && i <= most; ++i) {
    const Datum& element = (*list)[i];
    if (i > 0) shown += ", ";
    shown += i == most ? "..." : element.is_list() ? "[...]" : element.text();
  }
  return fmt::format("[{}]", shown);
}

std::string abridge(std::string_view text) {
  std::size_t most = 300;
  if (text.size() <= most) return std::string(text);
  while (most > 0 && (text[most] & 0xC0) == 0x80) --most;  // not inside a UTF-8 character
  return std::string(text.substr(0, most)) + "...";
}

}  // namespace varitune::language
