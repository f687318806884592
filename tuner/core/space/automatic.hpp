// Automatic parameters: those that ask for rewrites of a kernel, such as `auto.coarsen_x`.
//
// A configuration of any space may have them beside its own, and lists only those that differ from
// their defaults. So a configuration without any is the kernel as its author wrote it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <varitune/value.hpp>

namespace varitune {

/// The automatic parameters of one step. docs/automatic.md explains each under the same name.
struct Rewrites {
  enum { integers = 1, all_scalars = 2 };  // values of `constants`

  int constants = 0, restricted = 0, alignment = 0;
  int swap = 0, block_x = 0, block_y = 0;
  int coarsen_x = 1, coarsen_y = 1, adjacent_x = 0, adjacent_y = 0, turns = 1;
  int bounds = 0, unroll = 0, pad = 0, load_cache = 0, store_cache = 0, tables = 0, fast_math = 0;

  auto operator<=>(const Rewrites&) const = default;
};

/// What `"automatic"` may list.
const std::vector<std::string>& rewrite_names();
/// Whether they use no rewrite but these. `fast_math` counts as "inexact".
bool uses_only(const Rewrites& rewrites, const std::vector<std::string>& names);

inline bool is_automatic(std::string_view parameter) { return parameter.starts_with("auto."); }
bool is_rewritten(const Configuration& configuration);
/// Without the automatic parameters.
Configuration own_parameters(const Configuration& configuration);

/// Those of each step of the space's launch, as far as the last that has any. Throws InputError for
/// a name or a value that there is not.
std::vector<Rewrites> rewrites_in(const Configuration& configuration);
Configuration with_rewrites(const Configuration& own, const std::vector<Rewrites>& steps);
/// Whether any step has the parameter at another value than its default.
bool has_rewrite(const Configuration& configuration, int Rewrites::*parameter);
/// Whether a configuration has these values, of which an automatic one may be a default.
bool has_parameters(const Configuration& configuration, const Values& wanted);

/// A rewrite has to pay. Times are multiplied by this before they are compared, so that noise
/// cannot make a winner of a variant with more rewrites or more needs.
double handicap_of(const Configuration& configuration);

/// Each with one of its parts undone.
std::vector<Rewrites> without_each_part(const Rewrites& rewrites);
/// A sentence for each part, with what it gains where `time_of` knows the time without it.
std::vector<std::string> describe_rewrites(
    const Configuration& configuration,
    const std::function<std::optional<double>(const Configuration&)>& time_of);

}  // namespace varitune
