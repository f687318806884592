#pragma once

#include "tools/draft/source_file.hpp"
#include "tools/injection/recording.hpp"

namespace varitune::capture {

using injection::Recording;

struct WrittenSpace {
  Path file;
  std::string parameters;  // their names
  std::string doubt;       // why its baseline does not repeat what was recorded, if it does not
  double share = 0;        // of the program's kernel time
};

/// Makes `folder`, moves the recording's data there and writes its space. Then it runs the baseline
/// on `device`, which shows the buffers that are pure outputs. Throws Error where there can be
/// none.
WrittenSpace write_space(const Recording& recording, const SourceFile& source,
                         const std::string& name, const Path& folder, const std::string& device);

}  // namespace varitune::capture
