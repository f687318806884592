#include <varitune/value.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <ostream>

#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune {
namespace {

static_assert(std::numeric_limits<long double>::digits >= 64, "must hold every 64-bit integer");

long double exact(const Value& value) {
  return std::visit(
      []<typename T>(const T& held) -> long double {
        if constexpr (std::is_same_v<T, std::string>) {
          throw InputError(fmt::format("'{}' is a string, not a number", held));
        } else {
          return static_cast<long double>(held);
        }
      },
      value.storage());
}

template <typename T>
T whole(const Value& value, std::string_view type) {
  const long double number = exact(value);
  if (number != std::floor(number)) throw InputError(value.text() + " is not a whole number");
  if (number < std::numeric_limits<T>::min() || number > std::numeric_limits<T>::max()) {
    throw InputError(fmt::format("{} does not fit {}", value.text(), type));
  }
  return static_cast<T>(number);
}

template <typename T>
std::optional<T> read_number(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

void append_key(std::string& key, const Value& value) {
  if (value.is_string()) {
    key += fmt::format("{}'{}", value.as_string().size(), value.as_string());
  } else if (const long double n = exact(value);
             !value.is_integer() && n == std::floor(n) && std::abs(n) < 0x1p64L) {
    key += fmt::format("{:.0f}", n + 0.0L);  // adding zero turns -0 into 0
  } else {
    key += value.text();
  }
}

/// Takes what comes before `mark`, and the mark, from the front of `rest`.
std::string_view take_until(std::string_view& rest, char mark) {
  const std::string_view taken = rest.substr(0, rest.find(mark));
  rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
  return taken;
}

/// Takes a value, and the comma after it, from the front of `rest`.
std::optional<Value> take_value(std::string_view& rest) {
  rest = trim(rest);
  if (rest.starts_with('"')) {
    const auto text = take_double_quoted(rest);
    return text && trim(take_until(rest, ',')).empty() ? std::optional<Value>(*text) : std::nullopt;
  }
  const std::string_view word = trim(take_until(rest, ','));
  return word.empty() ? std::nullopt : std::optional(Value::parse(word));
}

}  // namespace

Value Value::parse(std::string_view text) {
  if (text == "true" || text == "True") return true;
  if (text == "false" || text == "False") return false;
  if (const auto number = read_number<std::int64_t>(text)) return *number;
  if (const auto number = read_number<std::uint64_t>(text)) return *number;
  if (const auto number = read_number<double>(text); number && std::isfinite(*number)) {
    return *number;
  }
  return text;
}

std::int64_t Value::as_int() const {
  if (const auto* held = std::get_if<std::int64_t>(&storage_)) return *held;
  return whole<std::int64_t>(*this, "a signed 64-bit integer");
}

std::uint64_t Value::as_uint() const {
  return whole<std::uint64_t>(*this, "an unsigned 64-bit integer");
}

double Value::as_double() const { return static_cast<double>(exact(*this)); }

const std::string& Value::as_string() const {
  if (!is_string()) throw InputError(text() + " is not a string");
  return std::get<std::string>(storage_);
}

bool Value::as_bool() const { return is_string() ? !as_string().empty() : exact(*this) != 0; }

std::string Value::text() const {
  if (is_string()) return as_string();
  std::string shown =
      std::visit([](const auto& held) { return fmt::format("{}", held); }, storage_);
  if (is_real() && shown.find_first_of(".en") == std::string::npos) shown += ".0";
  return shown;
}

std::string Value::quoted_text() const {
  const std::string plain = text();
  const bool reads_back = !plain.empty() && plain == trim(plain) && !plain.starts_with('"') &&
                          plain.find(',') == std::string::npos && parse(plain) == *this;
  return reads_back || !is_string() ? plain : double_quoted(plain);
}

bool operator==(const Value& a, const Value& b) {
  if (a.storage_.index() == b.storage_.index()) return a.storage_ == b.storage_;
  return !a.is_string() && !b.is_string() && exact(a) == exact(b);
}

bool operator<(const Value& a, const Value& b) {
  if (a.is_string() != b.is_string()) return b.is_string();
  return a.is_string() ? a.as_string() < b.as_string() : exact(a) < exact(b);
}

Values::Values(std::initializer_list<Entry> entries) {
  entries_.reserve(entries.size());
  for (const auto& [name, value] : entries) set(name, value);
}

Values Values::parse(std::string_view text) {
  Values values;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    if (trim(item).empty()) {
      take_until(rest, ',');
      continue;
    }
    const std::string_view name = trim(take_until(rest, '='));
    const std::optional<Value> value = take_value(rest);
    if (item.find('=') == std::string_view::npos || name.empty() || !value) {
      throw InputError(fmt::format(
          R"('{}' in '{}' is not of the form name=value, or name="a value, with commas")", item,
          text));
    }
    if (values.find(name)) throw InputError(fmt::format("'{}' gives {} twice", text, name));
    values.set(std::string(name), *value);
  }
  return values;
}

const Value* Values::find(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (entry.first == name) return &entry.second;
  }
  return nullptr;
}

const Value& Values::at(std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  throw InputError(fmt::format("there is no value named {} in {{{}}}", name, text(", ")));
}

void Values::set(std::string name, Value value) {
  for (Entry& entry : entries_) {
    if (entry.first != name) continue;
    entry.second = std::move(value);
    return;
  }
  entries_.emplace_back(std::move(name), std::move(value));
}

std::string Values::text(std::string_view separator) const {
  std::string joined;
  for (const auto& [name, value] : entries_) {
    if (!joined.empty()) joined += separator;
    joined += name + '=' + value.text();
  }
  return joined;
}

std::string Values::quoted_text() const {
  Values quoted;
  for (const auto& [name, value] : entries_) quoted.set(name, value.quoted_text());
  return quoted.text();
}

std::string Values::key() const {
  std::vector<const Entry*> sorted(entries_.size());
  std::transform(begin(), end(), sorted.begin(), [](const Entry& entry) { return &entry; });
  std::sort(sorted.begin(), sorted.end(), [](auto* a, auto* b) { return a->first < b->first; });
  std::string key;
  for (const Entry* entry : sorted) {
    key.append(entry->first).push_back('=');
    append_key(key, entry->second);
    key.push_back(',');
  }
  return key;
}

bool operator==(const Values& a, const Values& b) {
  return a.size() == b.size() && std::all_of(a.begin(), a.end(), [&](const Values::Entry& entry) {
           const Value* other = b.find(entry.first);
           return other != nullptr && *other == entry.second;
         });
}

std::ostream& operator<<(std::ostream& stream, const Value& value) {
  return stream << value.text();
}
std::ostream& operator<<(std::ostream& stream, const Values& values) {
  return stream << values.text();
}

}  // namespace varitune
