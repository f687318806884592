#include "core/space/reading/field.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include <varitune/error.hpp>

#include "core/space/language/datum.hpp"
#include "core/space/limits.hpp"
#include "core/support/text.hpp"

namespace varitune::reading {
namespace {

using language::abridge;

Item read_item(JsonCursor& cursor, std::size_t& count) {
  Item item{.kind = cursor.next(), .position = cursor.position()};
  if (++count > limits::file_values) {
    cursor.fail(item.position,
                fmt::format("the file has more than {}", plural(limits::file_values, "value")));
  }
  if (item.kind == JsonCursor::Kind::list) {
    cursor.list([&] { item.children.push_back(read_item(cursor, count)); });
  } else if (item.kind == JsonCursor::Kind::object) {
    cursor.object([&](std::string key, Position where) {
      item.children.push_back(read_item(cursor, count));
      item.children.back().key = std::move(key);
      item.children.back().key_position = where;
    });
  } else {
    item.scalar = cursor.scalar();
    if (item.scalar && item.scalar->is_real() && !std::isfinite(item.scalar->as_double())) {
      cursor.fail(item.position, "JSON has no infinity or NaN; write \"float('inf')\"");
    }
  }
  return item;
}

}  // namespace

Item Item::parse(std::string_view text, std::string_view file) {
  JsonCursor cursor(text, file);
  std::size_t count = 0;
  Item root = read_item(cursor, count);
  cursor.finish();
  return root;
}

std::string Field::place() const { return (*locator_)(item_->position, path_); }

void Field::fail(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", place(), cause));
}

void Field::expected(std::string_view wanted) const {
  const std::string found = is_object()     ? "an object"
                            : is_list()     ? "a list of " + plural(item_->children.size(), "value")
                            : item_->scalar ? language::Datum::of(*item_->scalar).text()
                                            : "null";
  fail(fmt::format("expected {}, found {}", wanted, found));
}

const Value& Field::value() const {
  if (!item_->scalar) expected("a number, a string or a boolean");
  if (is_string() && item_->scalar->as_string().find('\0') != std::string::npos) {
    fail("a string cannot hold a null character");
  }
  return *item_->scalar;
}

const std::string& Field::string() const {
  if (!is_string()) expected("a string");
  return value().as_string();
}

bool Field::boolean() const {
  if (!item_->scalar || !item_->scalar->is_bool()) expected("true or false");
  return value().as_bool();
}

Expression Field::expression() const {
  if (!item_->scalar) expected("a number or an expression");
  return is_string() ? Expression(string(), place()) : Expression(value(), place());
}

std::size_t Field::choice(std::initializer_list<std::string_view> words) const {
  const auto* found = std::find(words.begin(), words.end(), string());
  if (found != words.end()) return static_cast<std::size_t>(found - words.begin());
  const std::vector<std::string> known(words.begin(), words.end());
  fail(fmt::format("'{}' is none of {}{}", abridge(string()), join(known, ", "),
                   suggestion(string(), known)));
}

void Field::check_length(std::size_t most) const {
  if (item_->children.size() <= most) return;
  fail(fmt::format("it has {} entries, and the limit is {}", format_count(item_->children.size()),
                   format_count(most)));
}

std::vector<Field> Field::elements(std::size_t most) const {
  if (!is_list()) expected("a list");
  check_length(most);
  std::vector<Field> all;
  all.reserve(item_->children.size());
  for (const Item& child : item_->children) {
    all.emplace_back(child, *locator_, fmt::format("{}[{}]", path_, all.size()));
  }
  return all;
}

std::vector<Field> Field::one_or_more(std::size_t most) const {
  if (!is_list()) return {*this};
  if (item_->children.empty()) fail("the list is empty");
  return elements(most);
}

Field Field::member(const Item& child) const {
  return {child, *locator_,
          fmt::format("{}{}{}", path_, path_.empty() ? "" : ".", abridge(child.key))};
}

std::vector<Field> Field::members(std::size_t most) const {
  if (!is_object()) expected("an object");
  check_length(most);
  std::vector<Field> all;
  all.reserve(item_->children.size());
  for (const Item& child : item_->children) all.push_back(member(child));
  return all;
}

void Field::allow(std::span<const std::string> keys) const {
  if (!is_object()) expected("an object");
  for (const Item& child : item_->children) {
    if (std::find(keys.begin(), keys.end(), child.key) != keys.end()) continue;
    throw InputError(fmt::format("{}: {}", (*locator_)(child.key_position, path_),
                                 unknown("key", child.key, keys)));
  }
}

std::optional<Field> Field::find(std::string_view key) const {
  if (!is_object()) expected("an object");
  for (const Item& child : item_->children) {
    if (child.key == key) return member(child);
  }
  return std::nullopt;
}

Field Field::at(std::string_view key) const {
  std::optional<Field> found = find(key);
  if (!found) fail(fmt::format("the key '{}' is missing", key));
  return std::move(*found);
}

std::string unknown(std::string_view what, std::string_view name,
                    std::span<const std::string> known) {
  return fmt::format("unknown {} '{}'{}", what, abridge(name), suggestion(name, known));
}

}  // namespace varitune::reading
