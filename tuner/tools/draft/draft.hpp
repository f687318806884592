// `tune init`: from a source file to a first space. A SourceFile is compiled to learn its types, a
// ProposedKernel finds its macros and template values, and a LaunchReader follows the host code to
// the block, the grid and the sizes. `tune capture` proposes its spaces with the same parts.
#pragma once

#include "tools/draft/source_file.hpp"

namespace varitune {

struct DraftRequest {
  Path source;
  Path folder;  // where the space file will be
  /// Kernels that do the same job. With none: the first that is not named as a reference.
  std::vector<std::string> entries;
  SourceSettings settings;
};

/// The text of a space file, with comments on what was guessed. `warn` hears where the source does
/// not compile. Throws InputError.
std::string draft_space(const DraftRequest& request,
                        const std::function<void(const std::string&)>& warn);

}  // namespace varitune
