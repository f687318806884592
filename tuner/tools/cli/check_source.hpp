#pragma once

#include "tools/draft/source_file.hpp"

namespace varitune::cli {

/// `tune check FILE.cu`. Returns the exit status.
int check_source(const SourceFile& file, const std::optional<std::string>& entry, bool json);

}  // namespace varitune::cli
