// Compiler options as people paste them from a command line.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/source/source_index.hpp"
#include "core/space/space.hpp"

namespace varitune {

/// One flag to a string: "-O3 -D N=2" gives "-O3" and "-D N=2". Empty ones are dropped.
std::vector<std::string> split_options(std::span<const std::string> options);

/// The value of the option at `at` where it is one of `flags`: `-Ix`, `-I x`, `--include-path=x`,
/// or the flag alone with its value in the next option, to which `at` then moves.
std::optional<std::string> option_value(std::span<const std::string> options, std::size_t& at,
                                        std::initializer_list<std::string_view> flags);

/// Compiler options, with those that name paths taken out.
struct SortedOptions {
  std::vector<std::string> options;
  std::vector<std::string> include_dirs;
  std::vector<std::string> pre_includes;
};

SortedOptions sort_options(std::span<const std::string> options);

/// Options with a `-D` for each macro that nvcc takes from them: it splits `-DA=1,B=2`, and device
/// code sees `-Xcompiler -DB=2`. Any other option stays as it is.
std::vector<std::string> spell_out_defines(std::span<const std::string> options);

/// The macros that the `-D` options define.
GivenMacros defined_macros(std::span<const std::string> options);

/// The root of the unit that `source` starts, with its placeholders replaced.
Root resolve_root(const Space& space, const std::string& source, const Scope& scope);

}  // namespace varitune
