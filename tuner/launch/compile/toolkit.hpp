#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/support/files.hpp"

namespace varitune {

/// Where NVRTC and the CUDA headers are. It is told from file names, since loading NVRTC would
/// take longer than all the rest of a launch from the cache.
struct Toolkit {
  Path nvrtc;
  Path builtins;  // the library that NVRTC opens by name; empty where it is not beside NVRTC
  int major = 0, minor = 0;
  std::vector<Path> include_dirs;

  bool has_header(const std::string& name) const;
  /// Another of its libraries, by the file's name.
  std::optional<Path> find_library(const std::string& name) const;
};

/// The toolkit in one folder: an installation, or one of NVIDIA's wheels.
std::optional<Toolkit> toolkit_in(const Path& root);

/// The first of toolkit_roots() that has NVRTC, else what the dynamic linker finds. Throws Error.
const Toolkit& toolkit();

/// The first CUPTI library in toolkit_roots().
std::optional<Path> find_cupti();

}  // namespace varitune
