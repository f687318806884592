// The parts of a space that `tune init` and `tune capture` propose.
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

/// A space, for a file in `folder`, as far as its `kernel`, `problems`, `parameters` and `defines`.
Json start_space(const SourceFile& file, const std::string& entry, const Path& folder,
                 const Proposal& proposal);
/// A step's `block`, `grid` and `shared_bytes`.
Json launch_json(const ProposedLaunch& launch);

/// The constraint that keeps a block within the device's limit.
std::string block_constraint(const ProposedLaunch& launch);
/// In parentheses, unless it is a name or a number.
std::string as_factor(const std::string& expression);

}  // namespace varitune
