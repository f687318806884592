// What keeps any command from losing its input or its output.
#pragma once

#include "tools/cli/command.hpp"

namespace varitune::cli {

/// Throws InputError where `--out` or `--report` names a file that the parsed command may read:
/// another flag's, a space with its sources and data, or a cache's.
void refuse_overwriting_inputs(const Usage& usage);

/// Makes writes to a closed stdout or stderr fail. They would go to the next file that is opened.
void reserve_standard_streams();

/// Throws Error unless all that was printed on stdout has been written.
void flush_stdout();

}  // namespace varitune::cli
