// From parameters and defines to the macros of one translation unit.
#pragma once

#include <map>

#include "core/source/scan.hpp"
#include "core/variant/program.hpp"

namespace varitune {

/// A parameter's values, with its default last where it gives one.
std::vector<Value> parameter_values(const spec::Parameter& parameter, const Scope& scope);

/// The strings that each parameter or define may hold, by its name.
using StringChoices = std::map<std::string, std::vector<std::string>>;

StringChoices string_choices(const Space& space, const Scope& scope);

/// Every macro of a configuration, whose values are in `scope`.
std::vector<Program::Macro> all_macros(const Space& space, const Scope& scope,
                                       const StringChoices& choices);

/// Drops the macros that the program cannot read, so that variants which differ only in those
/// share one compile. `words` are its sources'.
void drop_unread_macros(Program& program, const Vocabulary& words);

/// Whether the toolkit's headers may read a macro of this name, as they do `NDEBUG`.
bool configures_toolkit(std::string_view macro);

}  // namespace varitune
