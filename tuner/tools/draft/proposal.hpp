// The parts of a space that `tune init` and `tune capture` propose, and their text.
#pragma once

#include <set>

#include "tools/draft/source_file.hpp"

namespace varitune {

/// Its extents are expressions.
struct ProposedLaunch {
  std::string entry;
  std::vector<std::string> block, grid;
  std::string shared_bytes;  // empty: none
};

struct Proposal {
  struct Parameter {
    std::string name;
    std::vector<Value> values;  // the baseline's first
    bool define = true;
    std::string when;
  };

  std::vector<Parameter> parameters;
  Values sizes;                                // the problem
  std::map<std::string, std::string> defines;  // expressions, by name

  Parameter* find(std::string_view name);
  /// An expression's value at the baseline. Nothing where it has none.
  std::optional<Value> evaluate(const std::string& expression) const;
  /// Whether it reads a parameter.
  bool varies(std::string_view expression) const;
  /// With the baseline's values in the place of the parameters.
  std::string frozen(std::string_view expression) const;
};

/// A member of a JSON list or object, on a line of its own.
struct Line {
  std::string text, comment;
};
std::string block_of(const std::vector<Line>& lines);
std::string in_quotes(std::string_view text);
/// An expression in JSON: a number, or else a string.
std::string as_json(const std::string& expression);
std::string as_json(const std::vector<std::string>& expressions);

// Each of these gives some keys of a space file.
/// `kernel`, for a space file in `folder`.
std::string kernel_keys(const SourceFile& file, const std::string& entry, const Path& folder);
/// `parameters`, `defines` and `constraints`.
std::string parameter_keys(const Proposal& proposal, const std::vector<std::string>& constraints);
/// `block`, `grid` and `shared_bytes`.
std::string launch_keys(const ProposedLaunch& launch);

/// The constraint that keeps a block within the device's limit.
std::string block_constraint(const ProposedLaunch& launch);
/// In parentheses, unless it is a name or a number.
std::string as_factor(const std::string& expression);

}  // namespace varitune
