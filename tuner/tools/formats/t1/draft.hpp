// The space file that a conversion builds, and the steps that fill it in.
#pragma once

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "core/space/language/tokens.hpp"
#include "core/support/files.hpp"
#include "tools/formats/t1/entry.hpp"

namespace varitune::t1 {

using Replacements = std::map<std::string, std::string, std::less<>>;

/// Replaces whole names outside quotes. A key may have a one-digit index, as `ProblemSize[0]`.
std::string replace_names(std::string_view text, const Replacements& replacements);

/// `text` in brackets, unless it is a single name, number or list.
std::string operand(const std::string& text);

/// `text` cut to a whole number, as Kernel Tuner does with every size.
std::string truncated(const std::string& text);

/// The two tuners read the same keys differently. Only Kernel Tuner's files have `ProblemSize`.
enum class Dialect { kernel_tuner, ktt };

struct Draft {
  Dialect dialect;
  Path folder;
  std::function<void(const std::string&)> warn;

  /// Adding a key to an object ends every reference to anything inside that object.
  Json space = Json::object();
  /// For keys of `space`, such as "arguments[1].shape", the T1 place that each came from.
  std::map<std::string, std::string> origins;
  /// Each parameter's list of values, as an expression.
  Replacements value_lists;
  /// What `ProblemSize` and its elements stand for.
  Replacements problem_size;

  void trace(const std::string& key, const Entry& origin) { origins[key] = origin.place(); }
  void note(const Entry& entry, const std::string& text) const {
    warn(entry.place() + ": " + text);
  }
  /// Both tuners pass over keys that they do not know, so a file may have some, and misspelt ones.
  void expect_keys(const Entry& object, Entry::Words known) const {
    for (const std::string& message : object.unknown_keys(known)) warn(message);
  }
};

/// An expression as a space file has it, where a number needs no quotes.
Json as_json(const std::string& expression);
/// A file's name, also where it was written on Windows.
std::string file_name(const Entry& entry);

// In the order in which they run.
void add_parameters(const Entry& configuration_space, Draft& draft);
void add_kernel(const Entry& kernel, Draft& draft);
void add_launch(const Entry& kernel, Draft& draft);
void add_arguments(const Entry& kernel, Draft& draft);
void add_search(const Entry& root, Draft& draft);

}  // namespace varitune::t1
