// A program's sources as files, for a compiler that is a program of its own.
#pragma once

#include "core/variant/program.hpp"

namespace varitune {

/// Writes them under `root`, and returns the folder that stands for the space's. A compiler that
/// runs there names files as the user does.
Path lay_out_sources(const Program& program, const Sources& sources, const Path& root);

/// The path from that folder to a source or an include folder.
std::string laid_out_path(const Path& key);

}  // namespace varitune
