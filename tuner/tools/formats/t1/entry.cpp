#include "tools/formats/t1/entry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include <varitune/error.hpp>

#include "core/support/text.hpp"

namespace varitune::t1 {
namespace {

const std::string_view* match(std::string_view text, Entry::Words words) {
  const auto* found = std::find_if(words.begin(), words.end(), [&](std::string_view word) {
    return word.size() == text.size() && to_lower(word) == to_lower(text);
  });
  return found == words.end() ? nullptr : found;
}

}  // namespace

std::string Entry::place() const { return key_.empty() ? file_ : file_ + ": " + key_; }

void Entry::refuse(std::string_view cause) const {
  throw InputError(fmt::format("{}: {}", place(), cause));
}

Entry Entry::child(const Json& json, std::string_view step) const {
  Entry entry(json, file_);
  entry.key_ = fmt::format("{}{}{}", key_, key_.empty() || step.starts_with('[') ? "" : ".", step);
  return entry;
}

std::optional<Entry> Entry::find(std::string_view key) const {
  if (!json_->is_object()) refuse("expected an object");
  std::optional<Entry> found;
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>()) {
    if (match(name, {key}) == nullptr || value.is_null()) continue;
    if (found) refuse(fmt::format("'{}' is given twice", key));
    found = child(value, name);
  }
  return found;
}

Entry Entry::at(std::string_view key) const {
  std::optional<Entry> found = find(key);
  if (!found) refuse(fmt::format("'{}' is missing", key));
  return *std::move(found);
}

std::vector<std::string> Entry::unknown_keys(Words known) const {
  if (!json_->is_object()) refuse("expected an object");
  const std::vector<std::string> names(known.begin(), known.end());
  std::vector<std::string> messages;
  for (const auto& [name, value] : json_->get_ref<const Json::object_t&>()) {
    if (match(name, known) != nullptr) continue;
    messages.push_back(fmt::format("{}: T1 has no such key, so it has no effect{}",
                                   child(value, name).place(), suggestion(name, names)));
  }
  return messages;
}

std::vector<Entry> Entry::items() const {
  if (!json_->is_array()) refuse("expected a list");
  std::vector<Entry> entries;
  for (const Json& item : *json_) {
    entries.push_back(child(item, fmt::format("[{}]", entries.size())));
  }
  return entries;
}

std::vector<Entry> Entry::items(std::string_view key) const {
  const std::optional<Entry> list = find(key);
  return list ? list->items() : std::vector<Entry>();
}

std::vector<Entry> Entry::one_or_more() const {
  return json_->is_array() ? items() : std::vector{*this};
}

bool Entry::is_string() const { return json_->is_string(); }

const std::string& Entry::string() const {
  if (!is_string()) refuse("expected a string");
  return json_->get_ref<const std::string&>();
}

std::string_view Entry::word(Words words) const {
  if (const std::string_view* found = match(trim(string()), words)) return *found;
  const std::vector<std::string> names(words.begin(), words.end());
  refuse(fmt::format("'{}' is not supported; use one of {}", string(), join(names, ", ")));
}

Value Entry::number() const {
  if (json_->is_structured() || json_->is_null()) refuse("expected a number");
  Value value = is_string() ? Value::parse(trim(string())) : json_->get<Value>();
  if (value.is_string()) refuse(fmt::format("'{}' is not a number", string()));
  const double real = value.as_double();
  if (!std::isfinite(real)) refuse("expected a finite number");
  const bool is_whole = value.is_real() && real == std::trunc(real) && std::abs(real) < 0x1p53;
  return is_whole ? Value(value.as_int()) : value;
}

std::string Entry::expression() const {
  return is_string() ? std::string(trim(string())) : number().text();
}

}  // namespace varitune::t1
