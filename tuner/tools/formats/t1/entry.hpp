#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/support/json.hpp"

namespace varitune::t1 {

/// A value in a T1 file, which knows its place. Keys and words match in any letter case.
/// A value of the wrong kind is an InputError that starts with the place.
class Entry {
 public:
  using Words = std::initializer_list<std::string_view>;

  /// The whole of `document`, which must outlive every entry.
  Entry(const Json& document, std::string file) : json_(&document), file_(std::move(file)) {}

  /// "gemm.json: KernelSpecification.Arguments[2].Size".
  std::string place() const;
  [[noreturn]] void refuse(std::string_view cause) const;

  /// Nothing where the key is missing or null.
  std::optional<Entry> find(std::string_view key) const;
  Entry at(std::string_view key) const;
  /// A message for each key that is not among `known`.
  std::vector<std::string> unknown_keys(Words known) const;

  std::vector<Entry> items() const;
  /// The items under a key, or none where it is missing.
  std::vector<Entry> items(std::string_view key) const;
  /// The items of a list, or else this value alone.
  std::vector<Entry> one_or_more() const;

  bool is_string() const;
  const std::string& string() const;
  /// The one of `words` that this is, as it is spelt there.
  std::string_view word(Words words) const;
  /// A number or a boolean, also where it is in quotes. 5.0 is the integer 5.
  Value number() const;
  /// Python's text: a string's content, or a number's digits.
  std::string expression() const;
  const Json& json() const { return *json_; }

 private:
  Entry child(const Json& json, std::string_view step) const;

  const Json* json_;
  std::string file_;
  std::string key_;
};

}  // namespace varitune::t1
